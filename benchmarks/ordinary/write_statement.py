"""JSON lines to a bank statement, the way that most people would write it."""

import csv
import json
import sys
from datetime import datetime
from decimal import Decimal


def main(path):
    with open(path, encoding="utf-8") as source, open(1, "w", newline="", encoding="utf-8") as out:
        writer = csv.writer(out, delimiter=";", lineterminator="\n")
        for line in source:
            [(kind, message)] = json.loads(line, parse_float=Decimal).items()
            fields = message["BT_IN"]
            if kind == "Detail":
                fields["DATE"] = datetime.fromisoformat(fields["DATE"]).strftime("%d-%b-%Y")
            writer.writerow(fields.values())


main(*sys.argv[1:])
