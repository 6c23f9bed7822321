"""The `local` commands start, stop and inspect the private NiFi."""

import contextlib
import dataclasses
import json
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dcnios.local.downloads import Progress

if TYPE_CHECKING:
    import rich.progress

    from dcnios.local.instance import LocalNifi

PORT = click.IntRange(1, 65535)


@click.group("local")
def local_group() -> None:
    """Run a private NiFi on this machine.

    Its files are in the folder that DCNIOS_HOME names, or else in your user's data folder.
    """


@local_group.command()
@click.option(
    "--port", type=PORT, metavar="N", help="Port on 127.0.0.1. Default: the last one, or any free one."
)
@click.option(
    "--heap",
    metavar="SIZE",
    help="The size of Java's heap, such as 768m or 2g. It must be at least 256m. Default: 1g.",
)
@click.option(
    "--extensions",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of your own .nar bundles. May be repeated.",
)
@click.option("--no-extensions", is_flag=True, help="Forget the remembered --extensions.")
@click.option(
    "--sync/--no-sync",
    default=None,
    help="With --no-sync, NiFi does not wait for the disk. It is faster, but a power cut can lose messages.",
)
def up(
    port: int | None, heap: str | None, extensions: tuple[Path, ...], no_extensions: bool, sync: bool | None
) -> None:
    """Start NiFi, and wait until it is ready.

    The first start downloads it. Later starts remember --heap, --extensions and --sync.
    """
    if extensions and no_extensions:
        raise click.UsageError("Give --extensions or --no-extensions, not both.")
    nifi = _nifi()
    with shown_progress() as progress:
        access = nifi.up(port, heap, extensions if extensions or no_extensions else None, progress, sync)
    click.echo(f"NiFi is running at {access.url}")
    click.echo("Open it with `dcnios-cli local ui`; stop it with `dcnios-cli local down`.", err=True)


@local_group.command()
def down() -> None:
    """Stop NiFi. Its flows and queued messages are kept."""
    click.echo("NiFi has stopped." if _nifi().down() else "NiFi is not running.")


@local_group.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(as_json: bool) -> None:
    """Show whether NiFi runs, and where."""
    facts = dataclasses.asdict(_nifi().status())
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        if value or name == "sync":
            click.echo(
                f"{name.replace('_', ' '):<14} {', '.join(value) if isinstance(value, list) else value}"
            )


@local_group.command()
@click.option("--group", metavar="ID", help="Open this process group.")
@click.option(
    "--port", type=PORT, metavar="N", help="Port on 127.0.0.1 for the browser. Default: any free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the link.")
def ui(group: str | None, port: int | None, no_browser: bool) -> None:
    """Open NiFi's own UI, until Ctrl-C. The link works once."""
    import webbrowser

    from dcnios.local import ports
    from dcnios.local.ui import UiProxy, redirecting_page

    nifi = _nifi()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        UiProxy(nifi.access(), nifi.home.ui_prefix, ports.choose(port), group) as proxy,
        tempfile.NamedTemporaryFile(dir=nifi.home.run, suffix=".html", buffering=0) as page,
        contextlib.suppress(KeyboardInterrupt),
    ):
        click.echo(proxy.link)
        click.echo("This link works once. The UI stays open until you press Ctrl-C.", err=True)
        if not no_browser:
            # Other users can read a browser's command line, so it names a private file, not the link.
            page.write(redirecting_page(proxy.link))
            threading.Thread(target=webbrowser.open, args=[Path(page.name).as_uri()], daemon=True).start()
        proxy.serve_forever()


@local_group.command()
@click.option(
    "-n", "--lines", type=click.IntRange(0), metavar="N", default=50, show_default=True, help="Print N lines."
)
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines, until Ctrl-C.")
def logs(lines: int, follow: bool) -> None:
    """Print the last lines of NiFi's log."""
    from dcnios.local.process import read

    with contextlib.suppress(KeyboardInterrupt):
        for line in read(_nifi().log_folder, lines, follow):
            click.echo(line, nl=False)


def _nifi() -> "LocalNifi":
    from dcnios.local.instance import LocalNifi

    return LocalNifi.default()


@contextlib.contextmanager
def shown_progress() -> Iterator[Progress]:
    """Show progress on standard error, as a bar on a terminal and otherwise as a line for each step."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    import rich.console
    import rich.progress

    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
    )
    with rich.progress.Progress(*columns, console=rich.console.Console(stderr=True), transient=True) as bar:
        yield _Bar(bar)


def _with_size(description: str, total_bytes: int | None) -> str:
    return f"{description} ({total_bytes / 1e6:.0f} MB)" if total_bytes else description


class _Lines(Progress):
    def step(self, description: str, total_bytes: int | None = None) -> None:
        click.echo(_with_size(description, total_bytes), err=True)


class _Bar(Progress):
    def __init__(self, bar: "rich.progress.Progress") -> None:
        self._bar = bar
        self._task = bar.add_task("", visible=False)

    def step(self, description: str, total_bytes: int | None = None) -> None:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(_with_size(description, total_bytes), total=total_bytes)

    def advance(self, byte_count: int) -> None:
        self._bar.advance(self._task, byte_count)
