"""Times guestprof beside qemu-user and native code, and checks that all print the same."""

import argparse
import hashlib
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import environ
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from statistics import geometric_mean
from typing import TypeVar

from columns import COLUMNS, REFERENCE, Column, Command
from harness import ALL_TARGETS, BUILD, NATIVE, TARGETS, Target
from workloads import WORKLOADS, Workload

LIMIT_SECONDS = 1800
WARM_CACHE = BUILD / "bench/cache"  # kept, since filling it takes far longer than the runs
LABEL_WIDTH = 20
CELL_WIDTH = 23

Named = TypeVar("Named", Target, Workload, Column)


@dataclass(frozen=True, order=True)
class Measure:
    seconds: float
    mebibytes: float
    output: bytes  # a digest


Row = dict[str, Measure]  # by column; one that failed is missing


def measure(command: Command, folder: Path, cpu_time: bool) -> Measure:
    # GNU time reads the peak memory: a child of this process would start with Python's.
    peak = folder / "peak"
    before, start = getrusage(RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(["time", "-f%M", "-o", peak, *command], cwd=folder, check=True,
                          env={**environ, "XDG_CACHE_HOME": str(folder)}, timeout=LIMIT_SECONDS,
                          stdin=subprocess.DEVNULL, capture_output=True)
    seconds, after = time.perf_counter() - start, getrusage(RUSAGE_CHILDREN)
    if cpu_time:
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Measure(seconds, int(peak.read_text()) / 1024, hashlib.sha256(done.stdout).digest())


def best_of(column: Column, target: Target, workload: Workload,
            options: argparse.Namespace) -> Measure:
    guest = workload.prepare(NATIVE if column.native else target, options.scale)
    assert guest
    command = column.command(target, guest)
    if options.verbose:
        print(shlex.join(map(str, command)), file=sys.stderr)
    measures = []
    if column.warm:
        WARM_CACHE.mkdir(parents=True, exist_ok=True)
        measure(column.warm(target, guest), WARM_CACHE, options.cpu_time)
    for _ in range(options.repeat):
        with tempfile.TemporaryDirectory() as empty:
            folder = WARM_CACHE if column.warm else Path(empty)
            measures.append(measure(command, folder, options.cpu_time))
    return min(measures)


def run_row(target: Target, workload: Workload, options: argparse.Namespace) -> Row:
    row: Row = {}
    for column in options.columns:
        label = f"{target} {workload.name} {column.name}"
        try:
            result = best_of(column, target, workload, options)
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as failure:
            cause = (failure.stderr or b"")[-500:].decode(errors="replace")
            print(f"{label}: {failure}\n{cause}", file=sys.stderr)
            continue
        if result.output == next(iter(row.values()), result).output:
            row[column.name] = result
        else:
            print(f"{label}: the output differs from {next(iter(row))}'s", file=sys.stderr)
    return row


def ratio(rows: Sequence[Row], name: str, base: str | None) -> float | None:
    """The geometric mean of one column's times over another's, if no run is missing."""
    if base is None or not rows or not all(name in row and base in row for row in rows):
        return None
    return geometric_mean(row[name].seconds / row[base].seconds for row in rows)


def ratios(rows: Sequence[Row], column: Column) -> str:
    first, second = (ratio(rows, column.name, base) for base in (REFERENCE.name, column.against))
    return (f"{first:5.2f}x" if first else "") + (f" ({second:.2f})" if second else "")


def print_line(label: str, columns: Sequence[Column], cell: Callable[[Column], str]) -> None:
    cells = "".join(cell(column).ljust(CELL_WIDTH) for column in columns)
    print((label.ljust(LABEL_WIDTH) + cells).rstrip(), flush=True)


def print_row(label: str, columns: Sequence[Column], row: Row, memory: bool) -> None:
    print_line(label, columns, lambda column: "FAILED" if column.name not in row else
               f"{row[column.name].seconds:6.3f}s {ratios([row], column)}")
    if memory:
        print_line("  peak memory", columns, lambda column: "" if column.name not in row else
                   f"{row[column.name].mebibytes:6.1f} MiB")


def print_mean(label: str, columns: Sequence[Column], rows: Sequence[Row]) -> None:
    if len(rows) > 1:
        print_line(f"{label} mean", columns, lambda column: " " * 8 + ratios(rows, column))
        print()


def add_filter(parser: argparse.ArgumentParser, option: str, table: Sequence[Named],
               default: Sequence[Named]) -> None:
    known = [entry.name for entry in table]

    def choose(text: str) -> list[Named]:
        names = known if text == "all" else text.split(",")
        for name in set(names) - set(known):
            raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join(known)}")
        return [entry for entry in table if entry.name in names]

    parser.add_argument(option[1:3], option, type=choose, default=default, metavar="NAME,...",
                        help=f"all, or some of: {', '.join(known)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_filter(parser, "--targets", ALL_TARGETS, TARGETS)
    add_filter(parser, "--workloads", WORKLOADS,
               [workload for workload in WORKLOADS if workload.usual])
    add_filter(parser, "--columns", COLUMNS, [column for column in COLUMNS if column.usual])
    parser.add_argument("-s", "--scale", type=int, default=100, metavar="PERCENT",
                        help="the amount of work (default 100)")
    parser.add_argument("-r", "--repeat", type=int, default=1, metavar="N",
                        help="take the best of N runs")
    parser.add_argument("--cpu-time", action="store_true",
                        help="user and system time instead of wall time, for a busy machine")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each command")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    columns = options.columns
    print(f"Times, their ratio to {REFERENCE.name}'s, and in brackets to the column named there.")
    print("Means are geometric and leave out",
          " and ".join(workload.name for workload in WORKLOADS if not workload.in_mean) + ".\n")
    print_line("", columns, lambda column:
               f" {column.name}" + (f" ({column.against})" if column.against else ""))
    all_rows: list[Row] = []
    failed = False
    for target in options.targets:
        rows = []
        for workload in options.workloads:
            if workload.prepare(target, options.scale):
                row = run_row(target, workload, options)
                print_row(f"{target} {workload.name}", columns, row, workload.name == "hello")
                failed |= len(row) < len(columns)
                rows += [row] if workload.in_mean else []
        print_mean(target.name, columns, rows)
        all_rows += rows
    if len(options.targets) > 1:
        print_mean("overall", columns, all_rows)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
