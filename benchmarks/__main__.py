import argparse
import platform
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import chdir, nullcontext
from pathlib import Path

from benchmarks.catalog import JOBS
from benchmarks.measure import Cost
from benchmarks.offline import PEERS, Offline
from benchmarks.starting import compare_help, compile_as_installed

NAMES = (*JOBS, "pull", "scale", "help", "nifi", "messages", "idle", "files", "apply", "apply-scale")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--extensions", type=_absolute, help="a folder of further bundles for NiFi")
    parser.add_argument("--running", action="store_true", help="deploy to the NiFi of `dcnios-cli local up`")
    parser.add_argument("--rounds", type=int, default=3, help="of the record jobs, files and apply")
    parser.add_argument("--dlt", type=_absolute, default=sys.executable, help="a Python that has dlt")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    print(f"{options.rows:,} rows, Python {platform.python_version()}, {platform.machine()}", flush=True)
    for peer in (peer for peer, found in PEERS.items() if not found):
        print(f"{peer} is left out, because it is not installed.")
    compile_as_installed()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        offline, names = Offline(), options.names or NAMES
        jobs = [name for name in JOBS if name in names]
        for name in jobs:
            _report(name, offline.compare(name, options.rows, options.rounds))
        for name in (jobs or JOBS) if "scale" in names and (jobs or "pull" not in names) else ():
            _report(f"scale of {name}", offline.scale(name, options.rows))
        if "pull" in names:
            from benchmarks.pulling import compare_pulling

            pulled = compare_pulling(options.rows, options.rounds, options.dlt, "scale" in names)
            for title, costs in pulled.items():
                _report(title, costs)
        if "help" in names:
            _report("help", dict(zip(("DCNiOS", "nipyapi"), compare_help(Path(folder)), strict=True)))
        # NiFi comes last: on Linux, a child's peak memory starts at the size of this process.
        if "nifi" in names or "messages" in names:
            from benchmarks.canvas import private_nifi
            from benchmarks.in_nifi import compare_in_nifi
            from benchmarks.small_messages import compare_hosts

            with private_nifi(Path(folder, "home"), options.extensions) as local:
                if "nifi" in names:
                    results = compare_in_nifi(local, Path(folder), offline, options.rows)
                    for title, (ours, theirs) in results.items():
                        _report(title, {"DCNiOS": ours, "ConvertRecord": theirs})
                if "messages" in names:
                    for title, (ours, theirs) in compare_hosts(local, Path(folder), options.rows).items():
                        _report(title, {"sidecar": ours, "EncodeContent": theirs})
        if "idle" in names or "files" in names:
            _watch_folders(names, Path(folder), options)
        if "apply" in names or "apply-scale" in names:
            _deploy(names, Path(folder), options)


def _watch_folders(names: Sequence[str], folder: Path, options: argparse.Namespace) -> None:
    """A NiFi with the scripting bundle always uses it, so each host of the sidecar needs its own NiFi."""
    from benchmarks.canvas import private_nifi
    from benchmarks.idle import SMALL_FILES, compare_small_files, host_of, report_delays, report_idle

    for number, extensions in enumerate(dict.fromkeys([options.extensions, None])):
        own = folder / f"host {number}"
        with private_nifi(own / "home", extensions) as local:
            host = host_of(local)
            for elements, report in ((20, report_idle), (120, report_delays)) if "idle" in names else ():
                print(f"{elements} idle elements, {host}:")
                for line in report(local, own / str(elements), elements):
                    print(f"  {line}", flush=True)
            if "files" in names:
                count = min(options.rows, SMALL_FILES)
                costs = compare_small_files(local, own / "files", count, options.rounds)
                _report(f"{count:,} small files, {host}", costs)


def _deploy(names: Sequence[str], folder: Path, options: argparse.Namespace) -> None:
    """In a fresh NiFi. The others leave flows running, and each queue ever made slows making the next."""
    from benchmarks.canvas import private_nifi
    from benchmarks.deploying import ELEMENTS, PROCESSORS, Deploying
    from dcnios.local.instance import LocalNifi

    own = private_nifi(folder / "empty home", options.extensions)
    with nullcontext(LocalNifi.default()) if options.running else own as local:
        deploying = Deploying(local.access(), folder, options.rounds)
        if "apply" in names:
            ours, theirs = deploying.against_nipyapi()
            _report(f"first apply of {ELEMENTS} elements", {"DCNiOS": ours, "nipyapi": theirs})
        if "apply-scale" in names:
            for title, (small, large) in deploying.scale().items():
                _report(title, {f"{ELEMENTS} elements": small, f"{ELEMENTS * 10} elements": large})
            elements, flow = deploying.flow_plan()
            _report("plan of a flow", {f"{ELEMENTS} elements": elements, f"{PROCESSORS} processors": flow})


def _absolute(path: str) -> Path:
    return Path(path).absolute()


def _report(name: str, costs: Mapping[str, Cost]) -> None:
    """Each line after the first ends with how many times as long it took as the first."""
    print(f"{name}:")
    first = next(iter(costs.values()))
    for label, cost in costs.items():
        cpu = f"{cost.cpu_seconds:8.2f} s of CPU" if cost.cpu_seconds else ""
        memory = f"{cost.megabytes:7.0f} MB" if cost.megabytes else ""
        by_cpu = f", {cost.cpu_seconds / first.cpu_seconds:.2f} by CPU" if first.cpu_seconds else ""
        ratio = "" if cost is first else f"   {cost.seconds / first.seconds:.2f} by the clock{by_cpu}"
        print(f"  {label:15}{cost.seconds:7.2f} s{cpu}{memory}{ratio}", flush=True)


main()
