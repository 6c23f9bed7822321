"""Seeded files for the grammars that are hardest to write. `rows` counts their lines or frames."""

import random
import struct
from collections.abc import Iterator
from datetime import datetime, timedelta

_START = datetime(2024, 1, 1)
_WORDS = ("nitrate", "lead", "chloride", "iron", "Größe", "copper", "zinc", "sulphate")


def usage(rows: int) -> Iterator[str]:
    rng = random.Random(11)
    days = [f"{_START + timedelta(days):%Y%m%d}" for days in range(366)]
    for _ in range(rows):
        kind, other = rng.choice(("MOC", "MTC", "SMS", "GPRS")), f"4477009{rng.randrange(10**5):05}"
        rest = {"SMS": other, "GPRS": rng.getrandbits(24)}.get(kind, f"{other},{rng.randrange(3600)}")
        yield f"{kind},{rng.choice(days)},4477009{rng.randrange(10**5):05},{rng.random() * 9:.2f},{rest}\n"


def samples(rows: int) -> Iterator[str]:
    """A sample has one to five results, and perhaps a note. Some texts need quotes or escapes."""
    rng = random.Random(12)
    while rows > 0:
        site = rng.choice(("Mill pond", "Fuente del Álamo", "Harbour", '"Weir | east bank"'))
        lines = [f"SAMPLE|W-{rows}|{_moment(rng):%Y-%m-%d %H:%M}+02:00|{site}\n"]
        for _ in range(rng.randint(1, 5)):
            level = "n/a" if rng.random() < 0.1 else f"{rng.randrange(99)},{rng.randrange(100):02}"
            lines.append(f"RESULT|{rng.choice(_WORDS)}|{level}|mg/l\n")
        if rng.random() < 0.2:
            lines.append(f"NOTE|{rng.choice(('Cloudy', 'Taken after rain', 'Cracked ~| sample again'))}\n")
        yield from lines
        rows -= len(lines)


def products(rows: int) -> Iterator[str]:
    rng = random.Random(13)
    for number in range(rows // 2):
        yield f"P{number},{'|'.join(rng.sample(_WORDS, rng.randrange(5)))},Article {rng.getrandbits(16)}\n"
        yield ",".join(f"{rng.random() * 500:.2f}" for _ in range(rng.randint(1, 8))) + "\n"


def frames(rows: int) -> Iterator[bytes]:
    rng = random.Random(14)
    for _ in range(rows):
        flags, name = rng.randrange(4), f"Buoy {rng.getrandbits(12)}".encode()
        payload = rng.randbytes(rng.randrange(1, 24))
        yield struct.pack("<BBIB", 0xB7, flags, rng.getrandbits(31), len(name)) + name
        yield rng.randbytes(2) * (flags & 1) + struct.pack(">H", len(payload) + 2) + payload


def answers(rows: int) -> Iterator[str]:
    """There are 100 columns, and a tenth of the rows."""
    rng = random.Random(15)
    for _ in range(rows // 10):
        cells = []
        for _ in range(25):
            count, amount = (
                (rng.randrange(100), f"{rng.random() * 99:.2f}") if rng.random() < 0.9 else ("", "")
            )
            cells.append(f"{rng.choice(_WORDS)},{count},{amount}")
            cells.append(rng.choice(("yes", "no", "never", '"well, maybe"')))
        yield ",".join(cells) + "\n"


def requests(rows: int) -> Iterator[str]:
    rng = random.Random(16)
    for _ in range(rows):
        asked = f"{rng.choice(('GET', 'POST'))} /{rng.choice(_WORDS)}/{rng.getrandbits(16)}"
        answer = f"{rng.choice((200, 302, 404))} {rng.getrandbits(16)} {rng.random():.3f}"
        yield f"{_moment(rng).isoformat()} {asked} {answer}\n"


def segments(rows: int) -> Iterator[str]:
    """An order has a buyer, whose name may need escapes, and one to six items."""
    rng = random.Random(17)
    while rows > 0:
        name = rng.choice(("", "+Oak and Elm", "+Birch Ltd", "+Pine GmbH", "+O?'Neil ?+ Sons"))
        found = [f"BGM+220+PO{rows}'", f"NAD+BY+{rng.getrandbits(40)}::9{name}'"]
        for line in range(1, rng.randint(2, 7)):
            found += [f"LIN+{line}++{rng.getrandbits(40)}:EN'", f"QTY+21:{rng.randrange(500)}'"]
        yield from found
        rows -= len(found)


def _moment(rng: random.Random) -> datetime:
    return _START + timedelta(seconds=rng.randrange(366 * 86400))
