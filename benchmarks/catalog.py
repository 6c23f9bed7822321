"""The record jobs: the input of each, what DCNiOS runs, and how its output is compared."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import data, grammar_data
from benchmarks.measure import cells, lines, read_back, records

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
BANK = EXAMPLES / "bank/bank-in.conf"
QUOTED = HERE / "jobs/quoted.conf"
PAYMENTS = EXAMPLES / "payments/payments.conf"
CALLS = EXAMPLES / "call-records/calls.yaml"


@dataclass(frozen=True)
class Job:
    generate: Callable[[int], Iterator[str | bytes]]
    command: tuple[object, ...]
    """These arguments of `dcnios-cli` come before the input's path. None are given for `upsert`."""
    script: str
    """This function does the same. It is in peers/scripts.py, unless a module's name comes first."""
    output: Callable[[Path], Iterator[object]] = records
    prepare: tuple[object, ...] = ()
    """These arguments turn what was generated into the input."""


def parse(format: object) -> tuple[object, ...]:
    return "format", "parse", format


def write(format: object) -> tuple[object, ...]:
    return "format", "write", format


def element(name: str) -> tuple[object, ...]:
    return "test", "-f", f"{name}.yaml", "--element", name, "--input"


quoted_statement = partial(data.statement, quoted=True)

JOBS = {
    "read": Job(data.statement, parse(BANK), "read"),
    "read-quoted": Job(quoted_statement, parse(QUOTED), "read"),
    "read-nested": Job(data.payment_batches, parse(PAYMENTS), "read_nested"),
    "csv-map": Job(data.orders_csv, element("csv-map"), "csv_map"),
    "csv-typed": Job(data.orders_csv, parse("typed-orders.yaml"), "csv_typed"),
    "csv-fields": Job(data.orders_csv, element("csv-fields"), "csv_map"),
    "dedupe": Job(data.orders_csv, element("dedupe"), "dedupe"),
    "aggregate": Job(data.orders_csv, element("aggregate"), "aggregate"),
    "aggregate-many": Job(data.orders_csv, element("aggregate-many"), "aggregate_many"),
    "json-map": Job(data.orders_json, element("json-map"), "json_map"),
    "json-to-csv": Job(data.orders_json, element("json-to-csv"), "json_to_csv", cells),
    "bank-map": Job(data.statement, element("bank-map"), "bank_map", lines),
    "enrich": Job(data.orders_csv, element("enrich"), "enrich"),
    "script": Job(data.orders_json, element("script"), "script"),
    "write": Job(data.statement, write(BANK), "write", lines, parse(BANK)),
    "write-quoted": Job(quoted_statement, write(QUOTED), "write", lines, parse(QUOTED)),
    "write-nested": Job(data.payment_batches, write(PAYMENTS), "write_nested", lines, parse(PAYMENTS)),
    "asn1": Job(data.calls, parse(CALLS), "asn1", prepare=write(CALLS)),
    "wide": Job(data.survey, parse("csv"), "csv_rows"),
    "timestamps": Job(data.meters, parse("meters.conf"), "timestamps"),
    "sparse": Job(data.contacts, element("sparse"), "sparse"),
    "ebcdic": Job(data.stock, parse("stock.conf"), "ebcdic"),
    "deep-json": Job(data.events, element("deep-json"), "deep_json"),
    "unpack": Job(data.gzipped_orders, element("unpack"), "unpack", lines),
    "unpack-csv": Job(data.gzipped_orders, element("unpack-csv"), "unpack_csv"),
    "validate": Job(data.orders_json, element("validate"), "validate"),
    "upsert": Job(data.orders_json, (), "upsert", lines, parse("json")),
}
for name, (generate, grammar) in {
    "shared": (grammar_data.usage, "usage.conf"),
    "messages": (grammar_data.samples, EXAMPLES / "lab-results/lab-results.conf"),
    "lists": (grammar_data.products, "products.conf"),
    "lengths": (grammar_data.frames, EXAMPLES / "telemetry/telemetry.conf"),
    "wide": (grammar_data.answers, "answers.conf"),
    "spaces": (grammar_data.requests, "requests.conf"),
    "edifact": (grammar_data.segments, "interchange.conf"),
}.items():
    JOBS[f"write-{name}"] = Job(generate, write(grammar), f"grammars.write_{name}", lines, parse(grammar))
for name, format in {
    "envelope": "envelope.yaml",
    **{n: n for n in ("xml", "excel", "parquet", "avro")},
}.items():
    JOBS[f"read-{name}"] = Job(
        data.order_records, parse(format), f"documents.read_{name}", prepare=write(format)
    )
    JOBS[f"write-{name}"] = Job(
        data.order_records, write(format), f"documents.write_{name}", partial(read_back, format)
    )
