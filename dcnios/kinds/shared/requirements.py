"""Declares a package whose name for pip we do not know."""

from dcnios.workflow.model import Requirement


class ImportName(Requirement):
    """Its `name` is what Python imports. On PyPI, that name may belong to a stranger's package."""
