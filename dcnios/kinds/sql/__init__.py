"""What Enrich and the SQL destination share."""
