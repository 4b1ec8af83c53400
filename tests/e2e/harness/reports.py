"""Records profiles and reads the folded and json reports."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .process import TIMEOUT_SECONDS, Argument, Environment, Result, guestprof

Stack = tuple[str, ...]  # root first


@dataclass(frozen=True)
class Folded:
    stacks: dict[Stack, int]

    @property
    def total(self) -> int:
        return sum(self.stacks.values())

    @property
    def truncated(self) -> int:
        """The weight of the walks that did not reach the root."""
        return self.through("[truncated]")

    def through(self, *chain: str) -> int:
        """The weight of the stacks in which these frames follow one another."""
        return sum(weight for stack, weight in self.stacks.items()
                   if any(stack[i:i + len(chain)] == chain for i in range(len(stack))))

    def ending_in(self, *chain: str) -> int:
        """The weight of the stacks whose last frames are these."""
        return sum(weight for stack, weight in self.stacks.items()
                   if stack[-len(chain):] == chain)


def parse_folded(text: str) -> Folded:
    stacks: Counter[Stack] = Counter()
    for line in text.splitlines():
        frames, weight = line.rsplit(" ", 1)
        stacks[tuple(frames.split(";"))] += int(weight)
    return Folded(dict(stacks))


@dataclass(frozen=True)
class Profile:
    path: Path
    result: Result  # of the run that recorded it

    def report(self, *options: Argument) -> str:
        return guestprof("report", *options, self.path).stdout

    def folded(self, *options: Argument) -> Folded:
        return parse_folded(self.report("--format", "folded", *options))

    def json(self) -> Any:
        return json.loads(self.report("--format", "json"))

    def functions(self) -> dict[str, Any]:
        """The json report's functions, by name."""
        return {function["name"]: function for function in self.json()["functions"]}


def record(*arguments: Argument, output: str | Path = "guestprof.gpf", status: int | None = 0,
           stdin: str | bytes = b"", env: Environment = None,
           timeout: float = TIMEOUT_SECONDS) -> Profile:
    """`guestprof record`; every test has a working directory of its own for the output."""
    path = Path(output).absolute()
    return Profile(path, guestprof("record", "-o", path, *arguments, status=status, stdin=stdin,
                                   env=env, timeout=timeout))
