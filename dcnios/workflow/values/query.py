"""The first row of a SQL query. A failure is a ValueError, and holds no password."""

from concurrent.futures import Future
from contextlib import closing
from threading import Thread
from typing import Any

from dcnios.sidecar.verdicts import Park, Retry
from dcnios.workflow.fields import Values
from dcnios.workflow.values.record import Record

_INSTALL = (
    "Install it beside dcnios-cli. pip install 'dcnios[sql]' brings SQLAlchemy and PostgreSQL's driver."
)


def query_record(settings: Values) -> Record:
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
    except ImportError as error:
        raise ValueError(f"A query needs {error.name}. {_INSTALL}") from None
    except (Park, Retry) as error:
        if str(error).startswith("NiFi's Python"):
            raise ValueError(f"There is no driver for this database. {_INSTALL}") from None
        raise ValueError(str(error).partition("\nLINE ")[0]) from None
    return Record(rows[0] if rows else None, "")


def _rows(settings: Values) -> list[dict[str, Any]]:
    from dcnios.sidecar.sql.engine import Session

    password, parameters = settings["password"], settings["parameters"] or {}
    session = Session(settings["url"].value, password and password.value, False, settings["timeout"])
    try:
        session.connect()
        with closing(session.connection):
            session.begin()
            # A cursor on the server sends only what is fetched, and takes no second statement.
            session.connection.execution_options(stream_results=True)
            kinds = dict.fromkeys(parameters, "String")
            return session.first_two(settings["query"].for_sqlalchemy, kinds, parameters)
    except Exception as error:
        raise session.verdict(error) from None
