"""Faults and large inputs on a private NiFi. docs/background/guarantees.md has the method."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from tests.support.project import Engine
from tests.support.servers import start_nifi
from tests.trials import cycles, faults, limits, neighbours, pulling, scale, stream
from tests.trials.bench import FULL_SIZE, Bench

HEAP = "512m"
FAULTS = {**faults.TRIALS, "pull": pulling.pull, **neighbours.TRIALS}
TRIALS = {**FAULTS, "cycles": cycles.stop_and_start, **scale.TRIALS, "limits": limits.refusals}
SETS = {"faults": list(FAULTS), "scale": [*scale.TRIALS, "limits"]}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.trials", description=__doc__)
    known = [*SETS, *TRIALS]
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument(
        "--messages", type=int, default=FULL_SIZE, help="of each fault; the other sizes follow in proportion"
    )
    parser.add_argument("--extensions", type=Path, help="a folder of further bundles for NiFi")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no such trial: {', '.join(sorted(unknown))}")
    if options.messages < stream.FEWEST:
        parser.error(f"--messages must be {stream.FEWEST} or more")
    names = [each for name in options.names or TRIALS for each in SETS.get(name, [name])]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        server = _start(folder, options.extensions)
        try:
            bench = Bench(Engine(server.access, server), folder, options.messages)
            host = "ExecuteScript" if bench.engine.has("ExecuteScript") else "ExecuteStreamCommand"
            print(f"NiFi {server.version} with a heap of {HEAP}, and the sidecar under {host}", flush=True)
            failed = [name for name in names if not bench.run(name, TRIALS[name])]
        finally:
            server.stop()
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


def _start(folder, extensions):
    """NiFi's sidecars get a spool folder of their own."""
    (folder / "spool").mkdir()
    os.environ["TMPDIR"] = str(folder / "spool")
    return start_nifi("2.3.0", folder / "home", extensions, HEAP)


if __name__ == "__main__":
    main()
