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
from pathlib import Path

from harness import DEBIAN_TARGETS, ROOT, TARGETS, Target, debian_root
from harness.matrix import CELLS, WHOLE_RUN_GOAL, Cell, Verdict, verify
from harness.process import Argument
from workloads import WORKLOADS, Workload, prose

WALKERS = ("auto", "cfi", "exidx", "code", "fp")
PROGRAMS = ("lua5.4", "sqlite3", "python3")
PROGRAM_SCALE = 1
PROGRAM_EVERY = 101
WORST_FUNCTIONS = 4

# The walker was not developed against these. Once one has led to a fix, choose another.
UNSEEN: dict[str, list[Argument]] = {
    "gawk": ['{ for (i = 1; i <= NF; i++) seen[tolower($i)] += gsub(/[aeiou]+/, "&", $i) }'
             'END { for (i = asorti(seen, words); i; i--) printf "%s %g\\n", words[i], sqrt(i) }'],
    "git": ["diff", "--no-index", "--word-diff", "--patience", "--stat", "-p", ROOT / "Makefile"],
    "perl": ["-ne", 'eval { die "$_\\n" if /^e/; $seen{ucfirst $_}++ } for /(\\w+)/g;'
             'END { print map { sprintf "%s %x\\n", $_, $seen{$_} } sort keys %seen }'],
}
UNSEEN_EVERY = 7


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
    return check_debian(guest.sysroot, PROGRAM_EVERY, *guest.command)


def check_unseen(target: Target, name: str) -> Outcome:
    root = debian_root(target, *UNSEEN)
    return check_debian(root, UNSEEN_EVERY, root / "usr/bin" / name, *UNSEEN[name],
                        prose(PROGRAM_SCALE))


def check_debian(root: Path, every: int, *command: Argument) -> Outcome:
    verdict = verify("--deterministic", "--every", every, "-L", root, *command)
    short = verdict.percent_right < WHOLE_RUN_GOAL
    return Outcome(verdict, [f"{verdict.percent_right:.4f}%"] if short else [])


def all_jobs() -> list[Job]:
    jobs = [Job(f"matrix-{cell}", f"`auto`, worst cell with{'' if cell.tables else 'out'} tables",
                cell.target, partial(check_cell, cell)) for cell in CELLS]
    jobs += [Job(f"debian-{target}-{workload.name}", f"`auto`, Debian's {workload.name}", target,
                 partial(check_program, target, workload))
             for workload in WORKLOADS if workload.name in PROGRAMS for target in DEBIAN_TARGETS]
    jobs += [Job(f"debian-{target}-{name}", f"`auto`, worst of Debian's {', '.join(UNSEEN)}",
                 target, partial(check_unseen, target, name))
             for name in UNSEEN for target in DEBIAN_TARGETS]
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
