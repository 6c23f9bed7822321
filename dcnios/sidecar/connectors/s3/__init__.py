"""Polls a bucket of S3, or of a store like it, and stores new objects there."""
