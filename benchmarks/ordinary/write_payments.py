"""JSON lines to fixed-width payments, the way that most people would write it."""

import json
import sys
from datetime import date
from decimal import Decimal


def main(path):
    with open(path, encoding="utf-8") as source, open(1, "w", encoding="utf-8") as out:
        for line in source:
            fields = json.loads(line, parse_float=Decimal)["Payment"]["PAY"]
            due = date.fromisoformat(fields["DUE"]).strftime("%Y%m%d")
            out.write(
                f"{fields['KIND']}{fields['NUMBER']:09}{due}{fields['ACCOUNT']:14}{fields['PAYEE']:24}"
                f"{int(fields['AMOUNT'] * 100):012}\n"
            )


main(*sys.argv[1:])
