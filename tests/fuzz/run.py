"""Runs the fuzz targets under libFuzzer, and prints how far each got.

The corpus, the log and any find are kept in a folder for each target, beside the program, and the
next run goes on from there.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

from harness import run
from harness.seeds import SEEDS

# The longest input, and the files whose coverage counts.
TARGETS = {
    "elf": (16384, r"loader/(?!records|listing|text_lines|wrapper)|emu/linux/load"),
    "cfi": (2048, r"walk/(cfi|cursor|expression)"),
    "exidx": (1024, r"walk/exidx"),
    "code": (1024, r"walk/code/"),
    "lifters": (128, r"arch/(\w+/lift|arm_shared/)"),
    "profile": (16384, r"profiler/(profile_read|profile_merge|report/)"),
    "perf_map": (10000, r"emu/perf_files"),
    "jitdump": (10000, r"emu/perf_files"),
    "records": (2048, r"loader/(records|listing|text_lines|wrapper)|emu/bare/sources"),
}
HANG_SECONDS = 25


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def coverage(replayer: Path, name: str, corpus: Path) -> str:
    """By gcov, since libFuzzer's count takes in every edge to a sanitizer's report."""
    for counts in replayer.parent.rglob("*.gcda"):
        counts.unlink()
    run(replayer, *corpus.iterdir(), env={"FUZZ_TARGET": name}, timeout=3600)
    notes = [path for path in replayer.parent.rglob("*.gcno")
             if re.search(TARGETS[name][1], str(path.relative_to(replayer.parent)))]
    reports = run("gcov", "--json-format", "--stdout", *notes).stdout.splitlines()
    reached = [line["count"] > 0 for report in reports for file in json.loads(report)["files"]
               if file["file"].endswith(".c") for line in file["lines"]]
    return f"{sum(reached) / len(reached):.0%} of {len(reached):,}"


def fuzz(program: Path, replayer: Path, name: str, seconds: int) -> bool:
    folder = program.parent / "targets" / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    longest, files = TARGETS[name]
    start, spent = time.monotonic(), children_seconds()
    with open(folder / "log", "wb") as output:
        status = subprocess.run(
            [program, "corpus", f"-max_len={longest}", f"-max_total_time={seconds}",
             f"-timeout={HANG_SECONDS}", "-print_final_stats=1", "-print_funcs=0",
             "-entropic_scale_per_exec_time=1"],
            cwd=folder, env={**os.environ, "FUZZ_TARGET": name}, stderr=output).returncode
    wall, cpu = time.monotonic() - start, children_seconds() - spent
    log = (folder / "log").read_text(errors="replace")
    if status:
        print(f"{name} failed: see {folder / 'log'}", flush=True)
        return False
    (executions,) = re.findall(r"number_of_executed_units: (\d+)", log)
    print(f"| `{name}` | {wall:.0f} | {cpu:.0f} | {int(executions):,} | "
          f"{coverage(replayer, name, folder / 'corpus')} |", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="make fuzz ARGS=", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("replayer", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    options = parser.parse_args()
    print("| Target | Wall s | CPU s | Inputs | Lines reached |\n|---|--:|--:|--:|--:|", flush=True)
    passed = [fuzz(options.program.resolve(), options.replayer, name, options.seconds)
              for name in options.targets]
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
