"""Each job as a competent script does it: with `csv` and `json`, cached dates, floats, and no checks.

python scripts.py JOB INPUT
"""

import csv
import json
import sys
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from importlib import import_module

encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@cache
def iso(day):
    return datetime.strptime(day, "%d-%b-%Y").isoformat() + "Z"


@cache
def spelt(time):
    return date.fromisoformat(time[:10]).strftime("%d-%b-%Y")


def read(source, out):
    for row in csv.reader(source, delimiter=";"):
        if row[0] == "D":
            fields = {
                "RECORD_TYPE": "D",
                "DATE": iso(row[1]),
                "DESCRIPTION": row[2],
                "DEPOSITS": float(row[3]),
                "WITHDRAWALS": float(row[4]),
                "BALANCE": float(row[5]),
            }
            record = {"Detail": {"BT_IN": fields}}
        elif row[0] == "H":
            record = {"Header": {"BT_IN": {"RECORD_TYPE": "H", "FILENAME": row[1]}}}
        else:
            record = {"Trailer": {"BT_IN": {"RECORD_TYPE": "T", "RECORD_COUNT": int(row[1])}}}
        out.write(encode(record) + "\n")


def read_nested(source, out):
    for line in source:
        kind = line[:2]
        if kind == "20":
            name, fields = (
                "Payment",
                {
                    "KIND": kind,
                    "ACCOUNT": line[2:12].rstrip(),
                    "AMOUNT": int(line[12:24]) / 100,
                    "PAYEE": line[24:48].rstrip(),
                    "REFERENCE": line[48:64].rstrip(),
                    "END": line[64:],
                },
            )
        elif kind == "10":
            name, fields = (
                "Opening",
                {
                    "KIND": kind,
                    "BATCH": int(line[2:8]),
                    "DUE": f"{line[8:12]}-{line[12:14]}-{line[14:16]}",
                    "CURRENCY": line[16:19],
                    "PAYER": line[19:64].rstrip(),
                    "END": line[64:],
                },
            )
        else:
            name, fields = (
                "Closing",
                {
                    "KIND": kind,
                    "PAYMENTS": int(line[2:8]),
                    "TOTAL": int(line[8:20]) / 100,
                    "REMARK": line[20:64].rstrip(),
                    "END": line[64:],
                },
            )
        out.write(encode({name: {"PAY": fields}}) + "\n")


def write(source, out):
    writer = csv.writer(out, delimiter=";", lineterminator="\n")
    for line in source:
        [(name, branches)] = json.loads(line).items()
        f = branches["BT_IN"]
        if name == "Detail":
            amounts = f"{f['DEPOSITS']:.2f}", f"{f['WITHDRAWALS']:.2f}", f"{f['BALANCE']:.2f}"
            writer.writerow(("D", spelt(f["DATE"]), f["DESCRIPTION"], *amounts))
        else:
            writer.writerow(f.values())


def write_nested(source, out):
    for line in source:
        [(name, branches)] = json.loads(line).items()
        f = branches["PAY"]
        if name == "Payment":
            out.write(
                f"20{f['ACCOUNT']:10}{round(f['AMOUNT'] * 100):012}{f['PAYEE']:24}{f['REFERENCE']:16}\n"
            )
        elif name == "Opening":
            out.write(f"10{f['BATCH']:06}{f['DUE'].replace('-', '')}{f['CURRENCY']}{f['PAYER']:45}\n")
        else:
            out.write(f"90{f['PAYMENTS']:06}{round(f['TOTAL'] * 100):012}{f['REMARK']:44}\n")


def bank_map(source, out):
    writer, count = csv.writer(out, delimiter="|", lineterminator="\n"), 0
    for row in csv.reader(source, delimiter=";"):
        if row[0] == "D":
            count += 1
            writer.writerow(
                ("B", iso(row[1])[:10], row[2].upper(), Decimal(row[3]) - Decimal(row[4]), row[5])
            )
        else:
            writer.writerow(("O", row[1]) if row[0] == "H" else ("C", count))


def csv_map(source, out):
    for row in csv.DictReader(source):
        if row["status"] != "void":
            total = round(float(row["price"]) * int(row["qty"]), 2)
            order = {"id": int(row["id"]), "day": row["day"], "customer": row["customer"].upper()}
            order["total"] = total
            out.write(encode(order) + "\n")


def dedupe(source, out):
    import sqlite3
    import tempfile
    import time

    with tempfile.TemporaryDirectory() as folder, sqlite3.connect(f"{folder}/seen.db") as database:
        database.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, at INT) WITHOUT ROWID")
        now = int(time.time())
        for row in csv.DictReader(source):
            key = f"{row['account']} {row['day']}"
            if database.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (key, now)).rowcount:
                out.write(encode(row) + "\n")


def aggregate(source, out, by="account"):
    groups = {}
    for row in csv.DictReader(source):
        price = Decimal(row["price"])
        group = groups.get(row[by]) or groups.setdefault(row[by], [0, 0, price])
        group[0] += 1
        group[1] += price * int(row["qty"])
        group[2] = max(group[2], price)
    for key, (orders, revenue, highest) in groups.items():
        out.write(encode({by: key, "orders": orders, "revenue": float(revenue), "highest": float(highest)}))
        out.write("\n")


def aggregate_many(source, out):
    aggregate(source, out, by="id")


def csv_typed(source, out):
    for row in csv.DictReader(source):
        row["id"], row["qty"], row["price"] = int(row["id"]), int(row["qty"]), float(row["price"])
        row["day"] = date.fromisoformat(row["day"]).isoformat()
        out.write(encode({"Row": {"CSV": row}}) + "\n")


def json_map(source, out):
    for row in map(json.loads, source):
        if row["status"] != "void":
            total = round(row["price"] * row["qty"], 2)
            order = {"id": row["id"], "day": row["day"], "customer": row["customer"].upper(), "total": total}
            out.write(encode(order) + "\n")


def json_to_csv(source, out):
    writer, rows = csv.writer(out, lineterminator="\n"), map(json.loads, source)
    first = next(rows)
    writer.writerows([first, first.values()])
    writer.writerows(map(dict.values, rows))


def enrich(source, out):
    with open("customers.csv", newline="", encoding="utf-8") as table:
        owners = {row["account"]: row for row in csv.DictReader(table)}
    for row in csv.DictReader(source):
        out.write(encode({"Row": {"CSV": row, "OWNER": owners[row["account"]]}}) + "\n")


def script(source, out):
    for order in map(json.loads, source):
        order["fee"] = round(order["price"] * 0.02, 4)
        order["label"] = order["customer"].upper()
        out.write(encode(order) + "\n")


def asn1(source, out):
    import base64

    import asn1tools

    def plain(value):
        return base64.b64encode(value).decode() if isinstance(value, bytes) else f"{value:%Y-%m-%dT%H:%M:%SZ}"

    module, data, at = asn1tools.compile_files("calls.asn", "ber"), source.buffer.read(), 0
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=plain).encode
    while at < len(data):
        # No record here is longer, and a short slice is cheaper than the rest of the file.
        (kind, call), length = module.decode_with_length("CallRecord", data[at : at + 512])
        at += length
        out.write(encode({kind.capitalize(): {"CDR": call}}) + "\n")


def csv_rows(source, out):
    for row in csv.DictReader(source):
        out.write(encode({"Row": {"CSV": row}}) + "\n")


def unpack(source, out):
    import gzip
    import shutil

    with gzip.open(source.buffer) as data:
        shutil.copyfileobj(data, out.buffer)


def unpack_csv(source, out):
    import gzip

    with gzip.open(source.buffer, "rt", encoding="utf-8", newline="") as text:
        for row in csv.DictReader(text):
            out.write(encode(row) + "\n")


def validate(source, out):
    from jsonschema import Draft202012Validator, FormatChecker

    with open("order.schema.json", encoding="utf-8") as schema:
        validator = Draft202012Validator(json.load(schema), format_checker=FormatChecker())
    for line in source:
        if validator.is_valid(json.loads(line)):
            out.write(line)


def timestamps(source, out):
    for line in source:
        meter, at, kwh = line.split("|")
        time = f"{at[6:10]}-{at[3:5]}-{at[:2]}T{at[11:23]}{at[24:]}"
        datetime.fromisoformat(time)
        out.write(encode({"Reading": {"METER": {"ID": meter, "AT": time, "KWH": float(kwh)}}}) + "\n")


def sparse(source, out):
    for row in csv.DictReader(source):
        if row["phone"] or row["mobile"]:
            out.write(encode(row) + "\n")


def ebcdic(source, out):
    while item := source.buffer.read(50).decode("cp037"):
        fields = {"CODE": item[:10].rstrip(), "NAME": item[10:34].rstrip(), "COUNT": int(item[34:40])}
        fields["PRICE"] = int(item[40:]) / 100
        out.write(encode({"Item": {"STOCK": fields}}) + "\n")


def deep_json(source, out):
    for event in map(json.loads, source):
        event["user"]["name"] = event["user"]["name"].upper()
        event["cents"] = round(event["body"]["next"]["next"]["next"]["next"]["next"]["amount"] * 100)
        out.write(encode(event) + "\n")


def upsert(source, out):
    import sqlite3

    columns = ("id", "day", "account", "customer", "status", "qty", "price")
    updates = ", ".join(f"{name} = excluded.{name}" for name in columns[1:])
    statement = f"INSERT INTO orders VALUES (:{', :'.join(columns)}) ON CONFLICT (id) DO UPDATE SET {updates}"
    with sqlite3.connect("orders.db") as database:
        database.executemany(statement, (json.loads(line)["Object"]["JSON"] for line in source))


if __name__ == "__main__":
    with (
        open(sys.argv[2], newline="", encoding="utf-8") as source,
        open(1, "w", newline="", encoding="utf-8") as out,
    ):
        module, _, job = sys.argv[1].rpartition(".")
        getattr(import_module(module or __name__), job)(source, out)
