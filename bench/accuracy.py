"""Runs `verify` over the compiler matrix, each walker and Debian's programs, and prints a table."""

import argparse
import math
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from harness import DEBIAN_TARGETS, TARGETS, Target
from harness.matrix import CELLS, WHOLE_RUN_GOAL, Cell, Verdict, verify
from workloads import WORKLOADS, Workload

WALKERS = ("auto", "cfi", "exidx", "code", "fp")
PROGRAMS = ("lua5.4", "sqlite3", "python3")
PROGRAM_SCALE = 1
PROGRAM_EVERY = 101
WORST_FUNCTIONS = 4


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    shortfalls: list[str]


@dataclass(frozen=True)
class Job:
    name: str
    row: str
    target: Target
    run: Callable[[], Outcome | None]

    def outcome(self) -> Outcome | None:
        return self.run()


def check_cell(cell: Cell) -> Outcome:
    verdict = verify("--deterministic", cell.build())
    return Outcome(verdict, cell.shortfalls(verdict))


def check_walker(target: Target, walker: str) -> Outcome:
    guest = Cell(target, frame_pointers=walker == "fp").build()
    return Outcome(verify("--deterministic", "--walker", walker, guest), [])


def check_program(target: Target, workload: Workload) -> Outcome | None:
    guest = workload.prepare(target, PROGRAM_SCALE)
    if not guest or not guest.sysroot:
        return None
    verdict = verify("--deterministic", "--every", PROGRAM_EVERY, "-L", guest.sysroot,
                     *guest.command)
    short = verdict.percent_right < WHOLE_RUN_GOAL
    return Outcome(verdict, [f"{verdict.percent_right:.4f}%"] if short else [])


def all_jobs() -> list[Job]:
    jobs = [Job(f"matrix-{cell}", f"`auto`, worst cell with{'' if cell.tables else 'out'} tables",
                cell.target, partial(check_cell, cell)) for cell in CELLS]
    jobs += [Job(f"debian-{target}-{workload.name}", f"`auto`, Debian's {workload.name}", target,
                 partial(check_program, target, workload))
             for workload in WORKLOADS if workload.name in PROGRAMS for target in DEBIAN_TARGETS]
    jobs += [Job(f"walker-{target}-{walker}", f"`{walker}`", target,
                 partial(check_walker, target, walker))
             for walker in WALKERS for target in TARGETS
             if walker != "exidx" or target.isa == "arm"]
    return jobs


def describe(job: Job, outcome: Outcome) -> str:
    blamed: Counter[str] = Counter()
    for site in outcome.verdict.sites:
        blamed[f"{site['function']} ({site['module']}, {site['verdict']})"] += site["count"]
    worst = "".join(f"\n    {count} in {name}"
                    for name, count in blamed.most_common(WORST_FUNCTIONS))
    return f"{job.name}: {', '.join(outcome.shortfalls)}{worst}"


def print_table(worst: dict[str, dict[Target, float]]) -> None:
    """Rounds down, so that only a perfect run shows 100."""
    print("| Stacks right, % |", " | ".join(map(str, TARGETS)), "|")
    print("|---|" + "---:|" * len(TARGETS))
    for row, percents in worst.items():
        cells = (f"{math.floor(percents[target] * 1000) / 1000:g}" if target in percents else ""
                 for target in TARGETS)
        print(f"| {row} |", " | ".join(cells), "|")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that chooses "
                        "runs, such as 'matrix-thumb-clang-O2', 'debian-mipsel' or 'walker-.*-fp'")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    jobs = [job for job in all_jobs() if re.search(options.pattern, job.name)]

    worst: dict[str, dict[Target, float]] = {}
    missed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for job, outcome in zip(jobs, pool.map(Job.outcome, jobs)):
            if outcome:
                row = worst.setdefault(job.row, {})
                row[job.target] = min(row.get(job.target, 100), outcome.verdict.percent_right)
            if outcome and outcome.shortfalls:
                print(describe(job, outcome), file=sys.stderr, flush=True)
                missed += 1
    print_table(worst)
    print(f"\n{len(jobs) - missed} of {len(jobs)} runs meet their goals.")
    return int(missed > 0 or not jobs)


if __name__ == "__main__":
    sys.exit(main())
