"""Debian's node, whose V8 names its code in a perf map. Minutes a target: `make test-slow`."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import DEBIAN_TARGETS, ROOT, Target, debian_root, guestprof, parse_folded

pytestmark = [pytest.mark.slow,
              pytest.mark.targets(*(target.name for target in DEBIAN_TARGETS))]

LIMIT_SECONDS = 1800


@pytest.fixture
def node(target: Target) -> Iterator[list[str | Path]]:
    root = debian_root(target, "nodejs")
    yield ["--deterministic", "-L", root, root / "usr/bin/node", "--perf-basic-prof",
           ROOT / "tests/guests/script.js", "27", "10000"]
    for log in Path().glob("isolate-*-v8.log"):
        Path(f"/tmp/perf-{log.name.split('-')[2]}.map").unlink(missing_ok=True)


def test_javascript_functions_are_in_whole_stacks(node: list[str | Path]) -> None:
    assert guestprof("record", *node, timeout=LIMIT_SECONDS).stdout == "196418 record 5000\n"
    stacks = parse_folded(guestprof("report", "--format", "folded").stdout).stacks
    for name in ("fibonacci", "compareKeys"):
        own = {stack: weight for stack, weight in stacks.items() if name in stack[-1]}
        whole = sum(weight for stack, weight in own.items()
                    if "node::Start" in stack and stack[0] != "[truncated]")
        assert whole > 0.99 * sum(own.values())


def test_its_stacks_are_true(node: list[str | Path]) -> None:
    guestprof("verify", "--every", 997, "--min-right", 99, "--json", "verdict.json", *node,
              timeout=LIMIT_SECONDS)
    assert json.loads(Path("verdict.json").read_text())["checked"] > 300000
