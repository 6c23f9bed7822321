"""This module reads the first row of a query. A mistake is a ValueError."""

from concurrent.futures import Future
from contextlib import closing
from threading import Thread
from typing import Any

from dcnios.sidecar.connectors.sql.database import new_session
from dcnios.sidecar.host.messages import Park, Retry
from dcnios.workflow.fields import Values
from dcnios.workflow.values.source import ValueRecord

_INSTALL = "Install them beside dcnios-cli. pip install 'dcnios[sql]' covers PostgreSQL and MySQL."


def query_record(settings: Values) -> ValueRecord:
    answer: Future[list[dict[str, Any]]] = Future()

    def ask() -> None:
        try:
            answer.set_result(_rows(settings))
        except Exception as error:
            answer.set_exception(error)

    # A driver may hang for ever, and is then left behind.
    Thread(target=ask, daemon=True).start()
    try:
        rows = answer.result(settings["timeout"] + 1)
    except TimeoutError:
        raise ValueError(f"The database did not answer within {settings['timeout']} seconds.") from None
    except (Park, Retry) as error:
        if str(error).startswith("NiFi's Python"):
            raise ValueError(f"This database needs SQLAlchemy 2 and a driver. {_INSTALL}") from None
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
