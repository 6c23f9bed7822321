"""This module reads the first row of a query. A mistake is a ValueError."""

import time
from contextlib import closing
from typing import Any

from dcnios.sidecar.connectors.sql.database import new_session
from dcnios.sidecar.host import timeouts
from dcnios.sidecar.host.messages import MissingPackage, Park, Retry
from dcnios.workflow.fields import Values
from dcnios.workflow.values.source import ValueRecord

_INSTALL = "Install them beside dcnios-cli. pip install 'dcnios[sql]' covers PostgreSQL and MySQL."


def query_record(settings: Values) -> ValueRecord:
    deadline = time.monotonic() + settings["timeout"] + 1
    try:
        # A driver may hang for ever, and is then left behind.
        rows = timeouts.call(lambda: _rows(settings), lambda: None, lambda: deadline)
    except timeouts.TimedOut:
        raise ValueError(f"The database did not answer within {settings['timeout']} seconds.") from None
    except MissingPackage:
        raise ValueError(f"This database needs SQLAlchemy 2 and a driver. {_INSTALL}") from None
    except (Park, Retry) as error:
        raise ValueError(str(error).partition("\nLINE ")[0]) from None
    return ValueRecord(rows[0] if rows else None, "")


def _rows(settings: Values) -> list[dict[str, Any]]:
    password, parameters = settings["password"], settings["parameters"] or {}
    session = new_session(settings["url"].value, password and password.value, False, settings["timeout"])
    try:
        with closing(session):
            session.connect()
            session.begin()
            session.limit_rows()
            return session.find(settings["query"].sql, dict.fromkeys(parameters, "String"), [parameters])[0]
    except Exception as error:
        raise session.verdict(error) from None
