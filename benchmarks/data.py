"""Seeded input for the benchmarks, a line at a time."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta

_FIRST_DAY = datetime(2015, 1, 1)
_DAYS = [_FIRST_DAY + timedelta(days) for days in range(3653)]
_PAYEES = ("Salary", "Rent", "Café Olé", "Cash machine", "Electricity", "Card payment", "Transfer", "Tax")


def statement(rows: int, timed: bool = False) -> Iterator[str]:
    """Days come in any order from ten years. With `timed`, they rise, and no two rows share a second."""
    rng = random.Random(1)
    days = [f"{day:%d-%b-%Y}" for day in _DAYS]
    step = len(days) * 86400 // rows
    yield "H;benchmark\n"
    for number in range(rows):
        if timed:
            when = f"{_FIRST_DAY + timedelta(seconds=number * step + rng.randrange(step)):%d-%b-%Y %H:%M:%S}"
        else:
            when = rng.choice(days)
        amount = f"{10 ** (rng.random() * 5):.2f}"
        movement = f"{amount};0.00" if rng.random() < 0.4 else f"0.00;{amount}"
        yield f"D;{when};{_payee(rng)};{movement};{rng.uniform(-5e4, 1e6):.2f}\n"
    yield f"T;{rows}\n"


def payments(rows: int) -> Iterator[str]:
    rng = random.Random(2)
    days = [f"{day:%Y%m%d}" for day in _DAYS]
    for number in range(1, rows + 1):
        account, cents = f"AC{rng.getrandbits(36)}", int(10 ** (rng.random() * 8))
        yield f"P{number:09}{rng.choice(days)}{account:14}{_payee(rng):24}{cents:012}\n"


def _payee(rng: random.Random) -> str:
    return f"{rng.choice(_PAYEES)} {rng.getrandbits(16)}"
