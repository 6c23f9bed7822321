"""A kind can add a disabled processor for `status` to verify, where NiFi gives no reason for a failure."""

VERIFY = "Verify: "
"""This starts the name of such a processor."""
