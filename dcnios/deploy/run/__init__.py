"""`run`: a workflow as a job that ends."""
