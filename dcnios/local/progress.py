"""How slow work tells what it is doing."""


class Progress:
    """Tells nobody. The command line has a subclass that draws."""

    def step(self, description: str, total_bytes: int | None = None) -> None:
        """A new step begins, and the last one is over."""

    def advance(self, byte_count: int) -> None:
        """May be called from several threads."""


SILENT = Progress()
