"""This package writes docs/reference from the code, and helps MkDocs to build the site. It is not shipped."""
