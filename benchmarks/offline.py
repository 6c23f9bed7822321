"""`format parse`, `format write`, the sidecar and `test --element` against ordinary scripts."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.measure import Cost, count_lines, median, python, python_piped, records, require_equal
from benchmarks.resident import deployed_properties, through_sidecar

HERE = Path(__file__).parent
BANK = HERE.parent / "examples/bank/bank-in.conf"
PAYMENTS = HERE / "payments.conf"
COMPARISONS = ("read", "read-timestamps", "read-fixed", "write", "write-fixed", "map", "map-test")


class Offline:
    def __init__(self, folder: Path, rows: int) -> None:
        self._folder = folder
        self._rows = rows
        self._ours, self._theirs = folder / "ours", folder / "theirs"

    def compare(self, name: str, rounds: int) -> tuple[Cost, Cost]:
        """The cost of DCNiOS, and of the script: medians of turns taken alternately."""
        ours, theirs = zip(*(self._turn(name, is_checked=not turn) for turn in range(rounds)), strict=True)
        return median(list(ours)), median(list(theirs))

    def _turn(self, name: str, is_checked: bool) -> tuple[Cost, Cost]:
        if name.startswith("map"):
            return self._mapping(is_resident=name == "map")
        if name.endswith("fixed"):
            grammar, subject, options = PAYMENTS, "payments", []
            source = self._saved(subject, data.payments(self._rows))
        elif name.endswith("timestamps"):
            grammar, subject, options = self._folder / "timed.conf", "statement", ["%d-%b-%Y %H:%M:%S"]
            grammar.write_text(BANK.read_text().replace("dd-MMM-uuuu", "dd-MMM-uuuu HH:mm:ss"))
            source = self._saved("timed", data.statement(self._rows, timed=True))
        else:
            grammar, subject, options, source = BANK, "statement", ["%d-%b-%Y"], self.statement(self._rows)
        if name.startswith("write"):
            return self._writing(grammar, subject, source)
        ours = _dcnios("parse", grammar, source, self._ours)
        theirs = python(HERE / f"ordinary/read_{subject}.py", *options, source, output=self._theirs)
        if is_checked:
            require_equal(records(self._ours), records(self._theirs))
        return ours, theirs

    def scale(self, rounds: int, is_piped: bool) -> tuple[Cost, Cost]:
        """Medians of turns taken alternately. A pipe spares the kernel the output file."""
        turns = [self._counted(self._rows * times, is_piped) for times in (1, 10) * rounds]
        return median(turns[::2]), median(turns[1::2])

    def _counted(self, rows: int, is_piped: bool) -> Cost:
        if is_piped:
            cost, lines = python_piped("-m", "dcnios", "format", "parse", BANK, self.statement(rows))
        else:
            cost = _dcnios("parse", BANK, self.statement(rows), self._ours)
            with self._ours.open("rb") as written:
                lines = count_lines(written)
        if lines != rows + 2:
            raise SystemExit("Records are missing.")
        return cost

    def statement(self, rows: int) -> Path:
        return self._saved(f"statement-{rows}", data.statement(rows))

    def _writing(self, grammar: Path, subject: str, original: Path) -> tuple[Cost, Cost]:
        source = self._folder / "records"
        _dcnios("parse", grammar, original, source)
        ours = _dcnios("write", grammar, source, self._ours)
        theirs = python(HERE / f"ordinary/write_{subject}.py", source, output=self._theirs)
        if not all(filecmp.cmp(original, written, shallow=False) for written in (self._ours, self._theirs)):
            raise SystemExit("What was written differs from what was read.")
        return ours, theirs

    def _mapping(self, is_resident: bool) -> tuple[Cost, Cost]:
        source, workflow = self.statement(self._rows), HERE / "mapping.yaml"
        if is_resident:
            ours = through_sidecar(deployed_properties(workflow, "Parse of statements"), source, self._ours)
        else:
            command = ("test", "-f", workflow, "--element", "statements", "--input", source)
            ours = python("-m", "dcnios", *command, output=self._ours)
        theirs = python(HERE / "ordinary/map_statement.py", source, output=self._theirs)
        if not filecmp.cmp(self._ours, self._theirs, shallow=False):
            raise SystemExit("The outputs differ.")
        return ours, theirs

    def _saved(self, name: str, lines: Iterator[str]) -> Path:
        path = self._folder / name
        if not path.exists():
            with path.open("w", encoding="utf-8") as file:
                file.writelines(lines)
        return path


def _dcnios(command: str, grammar: Path, source: Path, output: Path) -> Cost:
    return python("-m", "dcnios", "format", command, grammar, source, output=output)
