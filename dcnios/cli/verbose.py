"""The option -v prints our own log on standard error."""

import logging

import click

from dcnios.cli.output import notify, printable
from dcnios.log import LOG


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(printable(self.format(record)))


def show_log(context: click.Context) -> None:
    """Print the log until the command ends. The logs of libraries stay off, since they may hold secrets."""
    printer = _Printer()
    printer.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d %(message)s", "%H:%M:%S"))
    LOG.addHandler(printer)
    LOG.setLevel(logging.DEBUG)

    @context.call_on_close
    def hide_log() -> None:
        LOG.removeHandler(printer)
        LOG.setLevel(logging.NOTSET)
