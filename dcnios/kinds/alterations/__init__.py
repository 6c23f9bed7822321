"""Each module here defines an alteration, which changes messages on their way."""
