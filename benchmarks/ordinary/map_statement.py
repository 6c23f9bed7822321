"""A bank statement to a ledger, the way that most people would write it."""

import csv
import sys
from datetime import datetime
from decimal import Decimal


def main(path):
    with (
        open(path, newline="", encoding="utf-8") as source,
        open(1, "w", newline="", encoding="utf-8") as out,
    ):
        writer = csv.writer(out, delimiter="|", lineterminator="\n")
        count = 0
        for row in csv.reader(source, delimiter=";"):
            if row[0] == "D":
                count += 1
                day = datetime.strptime(row[1], "%d-%b-%Y").strftime("%Y-%m-%d")
                amount = Decimal(row[3]) - Decimal(row[4])
                writer.writerow(["B", day, row[2].strip().upper(), amount, Decimal(row[5])])
            elif row[0] == "H":
                writer.writerow(["O", row[1]])
            else:
                writer.writerow(["C", count])


main(*sys.argv[1:])
