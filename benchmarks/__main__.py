import argparse
import platform
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from benchmarks.measure import Cost
from benchmarks.offline import COMPARISONS, Offline
from benchmarks.starting import compare_help, compile_as_installed

NAMES = (*COMPARISONS, "scale", "help", "nifi", "messages", "apply", "apply-scale")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--extensions", type=Path, help="a folder of further bundles for NiFi")
    parser.add_argument("--running", action="store_true", help="deploy to the NiFi of `dcnios-cli local up`")
    parser.add_argument("--rounds", type=int, default=5, help="of the scripts, of scale and of apply")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    print(f"{options.rows:,} rows, Python {platform.python_version()}, {platform.machine()}", flush=True)
    compile_as_installed()
    with tempfile.TemporaryDirectory() as folder:
        offline = Offline(Path(folder), options.rows)
        names = options.names or NAMES
        for name in (name for name in (*COMPARISONS, "scale") if name in names):
            if name == "scale":
                for title, is_piped in (("scale, to a pipe", True), ("scale, to a file", False)):
                    once, tenfold = offline.scale(options.rounds, is_piped)
                    _report(title, ("the input", once), ("ten times it", tenfold))
            else:
                ours, theirs = offline.compare(name, options.rounds)
                _report(name, ("DCNiOS", ours), ("script", theirs))
        if "help" in names:
            ours, theirs = compare_help(Path(folder))
            _report("help", ("DCNiOS", ours), ("nipyapi", theirs))
        # NiFi comes last: on Linux, a child's peak memory starts at the size of this process.
        if "nifi" in names or "messages" in names:
            from benchmarks.canvas import private_nifi
            from benchmarks.in_nifi import compare_in_nifi
            from benchmarks.small_messages import compare_hosts

            with private_nifi(Path(folder, "home"), options.extensions) as local:
                if "nifi" in names:
                    results = compare_in_nifi(local, Path(folder), offline.statement(options.rows))
                    for title, (ours, theirs) in results.items():
                        _report(title, ("DCNiOS", ours), ("ConvertRecord", theirs))
                if "messages" in names:
                    for title, (ours, theirs) in compare_hosts(local, Path(folder), options.rows).items():
                        _report(title, ("sidecar", ours), ("EncodeContent", theirs))
        if "apply" in names or "apply-scale" in names:
            _deploy(names, Path(folder), options)


def _deploy(names: Sequence[str], folder: Path, options: argparse.Namespace) -> None:
    """In a fresh NiFi. The others leave flows running, and each queue ever made slows making the next."""
    from benchmarks.canvas import private_nifi
    from benchmarks.deploying import ELEMENTS, Deploying
    from dcnios.local.instance import LocalNifi

    own = private_nifi(folder / "empty home", options.extensions)
    with nullcontext(LocalNifi.default()) if options.running else own as local:
        deploying = Deploying(local.access(), folder, options.rounds)
        if "apply" in names:
            ours, theirs = deploying.against_nipyapi()
            _report(f"first apply of {ELEMENTS} elements", ("DCNiOS", ours), ("nipyapi", theirs))
        if "apply-scale" in names:
            for title, (small, large) in deploying.scale().items():
                _report(title, (f"{ELEMENTS} elements", small), (f"{ELEMENTS * 10} elements", large))


def _report(name: str, *sides: tuple[str, Cost]) -> None:
    (_, first), (_, second) = sides
    by_cpu = f", {second.cpu_seconds / first.cpu_seconds:.1f} by CPU time" if first.cpu_seconds else ""
    print(f"{name}: ratio {second.seconds / first.seconds:.1f} by the clock{by_cpu}")
    for label, cost in sides:
        cpu = f"{cost.cpu_seconds:8.2f} s of CPU" if cost.cpu_seconds else ""
        memory = f"{cost.megabytes:7.1f} MB" if cost.megabytes else ""
        print(f"  {label:14}{cost.seconds:7.2f} s{cpu}{memory}", flush=True)


main()
