from decimal import Decimal

print("loading")
total = Decimal(0)


def process(record, context):
    global total
    print("at", record)
    if "Detail" not in record:
        return []
    row = record["Detail"]["BT_IN"]
    total += row["DEPOSITS"]
    share = round(row["DEPOSITS"] / row["BALANCE"], 2)
    record["Detail"]["RISK"] = {"SHARE": share, "LARGE": total > Decimal(context.settings["limit"])}
    return record


def end(context):
    name = context.attributes["filename"]
    if name == "leaking":
        raise ValueError(context.secrets["key"].encode().hex())
    return {"Trailer": {"JSON": {"file": name, "total": total, "key": context.secrets["key"][::-1]}}}
