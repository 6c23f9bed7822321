from decimal import Decimal


def process(record):
    order = record["Object"]["JSON"]
    order["fee"] = order["price"] * Decimal("0.02")
    order["label"] = order["customer"].upper()
    return record
