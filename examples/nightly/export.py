"""Prints a till's log as CSV. Exits with 3 if it has no sales."""

import csv
import sys

with open(sys.argv[1], encoding="utf-8") as log:
    sales = [line.rstrip("\n").split("|")[1:] for line in log if line.startswith("SALE|")]
if not sales:
    sys.exit(3)
csv.writer(sys.stdout, lineterminator="\n").writerows([("receipt", "item", "amount"), *sales])
