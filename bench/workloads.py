"""The workloads: programs built here, and Debian's builds of real ones."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import SkipTest

from harness import BUILD, ROOT, Target, build_guest, debian_root

SCRIPTS = ROOT / "bench/scripts"
WORD_PAIRS = ('BEGIN { RS = " " } { seen[last toupper($0)]++; last = substr($0, 2) } /^[aeiou].*s$/'
              '{ n++ } END { print length(seen), n }')
GROUPING = "map({key: (. * 7919 % 101 | tostring), value: .}) | group_by(.key) | map(length) | max"


@dataclass(frozen=True)
class Guest:
    command: list[str | Path]
    sysroot: Path | None = None


@dataclass(frozen=True)
class Workload:
    name: str
    prepare: Callable[[Target, int], Guest | None]  # takes the scale; None without a port
    in_mean: bool = True
    usual: bool = True  # runs unless workloads are chosen


def built(name: str, in_mean: bool = True) -> Workload:
    def prepare(target: Target, percent: int) -> Guest:
        return Guest([build_guest(target, f"bench/workloads/{name}.c", "-lm"), str(percent)])
    return Workload(name, prepare, in_mean)


def debian(name: str, arguments: Callable[[int], list[str | Path]], *packages: str,
           usual: bool = True) -> Workload:
    def prepare(target: Target, percent: int) -> Guest | None:
        try:
            root = debian_root(target, *packages)
        except SkipTest:
            return None
        return Guest([root / "usr/bin" / name, *arguments(percent)], root)
    return Workload(name, prepare, usual=usual)


def prose(percent: int) -> Path:
    """A file of seeded words, some far more common than others."""
    path = BUILD / f"bench/prose-{percent}.txt"
    if not path.exists():
        chance = random.Random(1)
        words = ["".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(2, 10)))
                 for _ in range(20000)]
        weights = [1 / rank for rank in range(1, len(words) + 1)]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(" ".join(chance.choices(words, weights, k=8000 * percent)))
    return path


WORKLOADS = (
    built("integer"),
    built("float"),
    built("calls"),
    built("interpreter"),
    built("memory"),
    built("strings"),
    debian("lua5.4", lambda percent: [SCRIPTS / "inventory.lua", str(percent)]),
    debian("sqlite3", lambda percent: ["-batch", ":memory:", f".parameter set @percent {percent}",
                                       f".read '{SCRIPTS}/orders.sql'"]),
    debian("zstd", lambda percent: ["-7", "--single-thread", "--stdout", prose(percent)]),
    debian("python3", lambda percent: ["-I", "-S", SCRIPTS / "routes.py", str(percent)]),
    built("syscalls", in_mean=False),
    Workload("hello", lambda target, _: Guest([build_guest(target, "hello.c")]), in_mean=False),
    # Nothing is tuned on these, so that they can check the rest.
    debian("gawk", lambda percent: [WORD_PAIRS, prose(percent // 8 + 1)], "gawk", usual=False),
    debian("jq", lambda percent: ["-n", f"[range({100 * percent})] | {GROUPING}"], "jq",
           usual=False),
    debian("xz", lambda percent: ["-3", "-T1", "--stdout", prose(percent // 5 + 1)], usual=False),
)
