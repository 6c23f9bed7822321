"""A bank statement to JSON lines, the way that most people would write it. Arguments: date format, file."""

import csv
import json
import sys
from datetime import datetime
from decimal import Decimal


def main(date_format, path):
    with open(path, newline="", encoding="utf-8") as source, open(1, "w", encoding="utf-8") as out:
        for row in csv.reader(source, delimiter=";"):
            if row[0] == "D":
                kind = "Detail"
                fields = {
                    "RECORD_TYPE": row[0],
                    "DATE": datetime.strptime(row[1], date_format).isoformat() + "Z",
                    "DESCRIPTION": row[2].strip(),
                    "DEPOSITS": float(Decimal(row[3])),
                    "WITHDRAWALS": float(Decimal(row[4])),
                    "BALANCE": float(Decimal(row[5])),
                }
            elif row[0] == "H":
                kind, fields = "Header", {"RECORD_TYPE": row[0], "FILENAME": row[1]}
            else:
                kind, fields = "Trailer", {"RECORD_TYPE": row[0], "RECORD_COUNT": int(row[1])}
            out.write(json.dumps({kind: {"BT_IN": fields}}) + "\n")


main(*sys.argv[1:])
