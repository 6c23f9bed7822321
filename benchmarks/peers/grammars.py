"""The scripts that write the harder grammars. Like those in scripts.py, they use floats and check nothing."""

import csv
import json
import struct
from binascii import a2b_base64


def write_shared(source, out):
    for line in source:
        f = json.loads(line)["Usage"]["CDR"]
        kind = f["KIND"]
        rest = (
            f["BYTES"] if kind == "GPRS" else f["OTHER"] if kind == "SMS" else f"{f['OTHER']},{f['SECONDS']}"
        )
        out.write(f"{kind},{f['DAY'].replace('-', '')},{f['NUMBER']},{f['CHARGE']:.2f},{rest}\n")


def write_messages(source, out):
    for line in source:
        sample = json.loads(line)["Sample"]["LAB"]
        origin = sample["Origin"]
        at, site = origin["TAKEN"], origin["SITE"]
        if "|" in site or '"' in site:
            site = '"' + site.replace('"', '""') + '"'
        out.write(f"SAMPLE|{origin['ID']}|{at[:10]} {at[11:16]}{at[19:]}|{site}\n")
        for result in sample["Results"]:
            level = "n/a" if result["LEVEL"] is None else f"{result['LEVEL']:.2f}".replace(".", ",")
            out.write(f"RESULT|{result['SUBSTANCE']}|{level}|{result['UNIT']}\n")
        if note := sample.get("Note"):
            out.write(f"NOTE|{note['TEXT'].replace('~', '~~').replace('|', '~|')}\n")


def write_lists(source, out):
    for line in source:
        [(name, branches)] = json.loads(line).items()
        f = branches["SHOP"]
        if name == "Product":
            out.write(f"{f['CODE']},{'|'.join(f['TAGS'])},{f['NAME']}\n")
        else:
            out.write(",".join([f"{price:.2f}" for price in f["PRICE"]]) + "\n")


def write_lengths(source, out):
    head, write = struct.Struct("<BBIB").pack, out.buffer.write
    for line in source:
        f = json.loads(line)["Frame"]["BUOY"]
        volts = f["MILLIVOLTS"].to_bytes(2, "big") if f["FLAGS"] & 1 else b""
        start = head(0xB7, f["FLAGS"], f["SECONDS"], f["NAME_SIZE"]) + f["NAME"].encode()
        write(start + volts + f["SIZE"].to_bytes(2, "big") + a2b_base64(f["PAYLOAD"]))


def write_wide(source, out):
    # Numbers that stay text keep their digits, and need no formatting.
    decode = json.JSONDecoder(parse_float=str).decode
    rows = (decode(line)["Row"]["FORM"].values() for line in source)
    csv.writer(out, lineterminator="\n").writerows(rows)


def write_spaces(source, out):
    for line in source:
        f = json.loads(line)["Request"]["LOG"]
        out.write(f"{f['AT'][:19]} {f['METHOD']} {f['PATH']} {f['STATUS']} {f['BYTES']} {f['SECONDS']:.3f}\n")


def write_edifact(source, out):
    for line in source:
        [branches] = json.loads(line).values()
        out.write("+".join([str(value) for value in branches["EDI"].values() if value is not None]) + "'")
