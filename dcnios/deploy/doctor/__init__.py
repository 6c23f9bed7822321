"""`doctor`: what a NiFi lacks for a workflow."""
