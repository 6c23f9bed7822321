"""Fixed-width payments to JSON lines, the way that most people would write it."""

import json
import sys
from datetime import datetime
from decimal import Decimal


def main(path):
    with open(path, encoding="utf-8") as source, open(1, "w", encoding="utf-8") as out:
        for line in source:
            fields = {
                "KIND": line[0],
                "NUMBER": int(line[1:10]),
                "DUE": datetime.strptime(line[10:18], "%Y%m%d").date().isoformat(),
                "ACCOUNT": line[18:32].rstrip(),
                "PAYEE": line[32:56].rstrip(),
                "AMOUNT": float(Decimal(line[56:68]).scaleb(-2)),
                "END": line[68:],
            }
            out.write(json.dumps({"Payment": {"PAY": fields}}) + "\n")


main(*sys.argv[1:])
