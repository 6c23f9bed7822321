"""This package runs a private Apache NiFi, assembled from Maven artifacts and kept in a folder of its own."""
