"""Runs `verify`, and builds one program every way that changes the shape of its frames."""

import itertools
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .guests import build_guest
from .process import Argument, guestprof
from .targets import TARGETS, Target

WHOLE_RUN_GOAL = 99.99
VERIFY_SECONDS = 900


@dataclass(frozen=True)
class Verdict:
    status: int
    text: str
    json: Any

    @property
    def percent_right(self) -> float:
        return float(100 * self.json["right"] / self.json["checked"])

    @property
    def sites(self) -> list[Any]:
        return list(self.json["sites"])


def verify(*arguments: Argument, status: int | None = None) -> Verdict:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "verdict.json"
        result = guestprof("verify", "--json", path, *arguments, status=status,
                           timeout=VERIFY_SECONDS)
        assert result.status in (0, 1), result.stderr
        return Verdict(result.status, result.stderr, json.loads(path.read_text()))


@dataclass(frozen=True)
class Cell:
    target: Target
    compiler: str = "gcc"
    level: str = "O2"
    frame_pointers: bool = False
    tables: bool = True
    language: str = "c"

    def __str__(self) -> str:
        return "-".join((self.target.name, self.compiler, self.level,
                         "fp" if self.frame_pointers else "nofp",
                         "tables" if self.tables else "notables", self.language))

    def build(self) -> Path:
        """A dynamic program, so that ld.so and the stripped libc are part of the run."""
        flags = [f"-{self.level}", f"-f{'no-' if self.frame_pointers else ''}omit-frame-pointer"]
        flags += (["-fasynchronous-unwind-tables"] if self.tables else
                  ["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
                   "-fno-exceptions"])
        return build_guest(self.target, f"truth/matrix.{self.language}", *flags, "-lm",
                           compiler=self.compiler, static=False)

    def shortfalls(self, verdict: Verdict) -> list[str]:
        """The goals that a run misses. Only code that was compiled with tables has lines."""
        own = sum(site["count"] for site in verdict.sites
                  if site["module"] == "matrix" and site["file"])
        missed = [f"{own} not right in code with tables"] if own and self.tables else []
        if verdict.json["wrong"]:
            missed.append(f"{verdict.json['wrong']} wrong")
        if verdict.percent_right < WHOLE_RUN_GOAL:
            missed.append(f"{verdict.percent_right:.4f}% of the whole run")
        return missed


CELLS = tuple(itertools.starmap(Cell, itertools.product(
    TARGETS, ("gcc", "clang"), ("O0", "O2", "Os"), (True, False), (True, False), ("c", "cc"))))
