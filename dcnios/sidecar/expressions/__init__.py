"""What compiled expressions call at run time. Whatever fails raises ValueError, in words for the user."""
