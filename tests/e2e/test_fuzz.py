"""The targets of tests/fuzz/, without libFuzzer: on their seeds, and on what it has found."""

import random
from collections.abc import Iterable
from pathlib import Path

import pytest

from harness import GUESTPROF, run
from harness.seeds import SEEDS

pytestmark = pytest.mark.core


def survive(target: str, inputs: Iterable[bytes]) -> None:
    """A target aborts when a promise is broken, and names each input as it comes to it."""
    names = []
    for number, content in enumerate(inputs):
        names.append(f"input-{number}")
        Path(names[-1]).write_bytes(content)
    result = run(GUESTPROF.parent / "fuzz", *names, env={"FUZZ_TARGET": target})
    assert names and result.stderr.split() == names


@pytest.mark.parametrize("target", SEEDS)
def test_seeds_whole_and_damaged(target: str) -> None:
    seeds = list(SEEDS[target]())
    chance = random.Random(1)
    damaged = [bytearray(chance.choice(seeds)) for _ in range(100)]
    for content in damaged:
        for _ in range(chance.randint(1, 4)):
            content[chance.randrange(len(content))] = chance.randrange(256)
    survive(target, [b"", *seeds, *map(bytes, damaged)])
