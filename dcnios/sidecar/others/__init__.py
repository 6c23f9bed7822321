"""Reading and writing the formats that have no grammar."""
