"""NiFi's refusals, as types where a caller handles them and as advice otherwise."""

from dcnios.errors import DcniosError


class NifiError(DcniosError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(NifiError):
    """No answer came, so a write may or may not have happened."""


class NotFound(NifiError):
    pass


class NodeMissing(NifiError):
    """A node of the cluster does not take part."""


class Refused(NifiError):
    """NiFi will not take a flow definition."""


class StaleRevision(NifiError):
    """Someone else changed the component since it was read."""


class WrongState(NifiError):
    """The component is running, enabled or holding data, and must not be."""
