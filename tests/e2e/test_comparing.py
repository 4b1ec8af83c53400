"""diff and merge."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import Target, build_guest, guestprof, parse_folded, record, target_named
from harness.synthetic import Synthetic


@pytest.fixture
def pair() -> tuple[Path, Path]:
    """The total grows by exactly 1%; the program is renamed, and its functions move."""
    old = Synthetic("v1").add(["main", "gone"], 300).add(["main", "a", "hot"], 700)
    new = Synthetic("v2").add(["main", "a", "hot"], 805).add(["main", "fresh"], 205)
    return old.save("old.gpf"), new.save("new.gpf")


@pytest.mark.core
def test_changes_come_largest_first(pair: tuple[Path, Path]) -> None:
    report = json.loads(guestprof("diff", "-f", "json", *pair).stdout)
    assert (report["old"], report["new"], report["percent"]) == (1000, 1010, 1)
    rows = [(row["name"], row["change"], row["total"]["change"]) for row in report["functions"]]
    assert rows == [("gone", -300, -300), ("fresh", 205, 205), ("hot", 105, 105), ("a", 0, 105),
                    ("main", 0, 10)]
    guestprof("diff", "-o", "diff.md", *pair)
    assert "| `hot` | 700 | 805 | +105 | +15.00% | +105 |" in Path("diff.md").read_text()


@pytest.mark.parametrize("gate, status", [("1", 0), ("0.99%", 1), ("a=15", 0), ("a=14.9", 1),
                                          ("gone=0", 0), ("fresh=1000", 1), ("absent=1", 2),
                                          ("many", 2)])
def test_gates(pair: tuple[Path, Path], gate: str, status: int) -> None:
    shown = guestprof("diff", "--fail-above", 50, "--fail-above", gate, *pair, status=status).stdout
    assert ("FAILED" in shown) == (status == 1)


def test_unlike_profiles_are_refused(pair: tuple[Path, Path]) -> None:
    guest = build_guest(target_named("arm64"), "split.c")
    timed = record("--clock", "time", guest, 1, output="timed.gpf").path
    stopped = record("--max-instructions", 900, guest, output="stopped.gpf", status=124).path
    other = record(build_guest(target_named("mips"), "split.c"), 1).path
    assert "microseconds" in guestprof("diff", pair[0], timed, status=2).stderr
    assert "--exact" in guestprof("diff", "--metric", "size", *pair, status=2).stderr
    assert "a limit" in guestprof("diff", "--fail-above", 5, pair[0], stopped, status=2).stderr
    assert "mips" in guestprof("diff", "--fail-above", 5, pair[0], other, status=2).stderr
    for unlike in (timed, other):
        guestprof("merge", "-o", "sum.gpf", pair[0], unlike, status=2)
    assert not Path("sum.gpf").exists()


@pytest.mark.targets("arm64", "mips")
def test_size_and_stack(target: Target) -> None:
    Path("frame.c").write_text("""
        __attribute__((noipa)) void fill(volatile char *bytes) { bytes[0] = 1; }
        int main(void) { char bytes[SIZE]; fill(bytes); __asm__(CODE); return 0; }""")
    old, new = (record("--exact", build_guest(target, Path("frame.c").absolute(), *flags),
                       output=f"{i}.gpf").path
                for i, flags in enumerate([("-DSIZE=20000", '-DCODE="nop"'),
                                           ("-DSIZE=21024", '-DCODE="nop; nop; nop"')]))
    for metric, key, change in [("size", "functions", 8), ("stack", "threads", 1024)]:
        result = guestprof("diff", "--metric", metric, "--fail-above", 0, "-f", "json", old, new,
                           status=1)
        assert json.loads(result.stdout)[key][0]["change"] == change


@pytest.mark.core
@pytest.mark.parametrize("mode", ["--exact", "--period=500"])
def test_merge_adds_up(mode: str) -> None:
    guest = build_guest(target_named("arm64"), "split.c")
    parts = [record(mode, guest, rounds, output=f"{rounds}.gpf") for rounds in (2, 5)]
    guestprof("merge", "-o", "guestprof.gpf", *(part.path for part in parts))
    first, second = (part.folded().stacks for part in parts)
    assert parse_folded(guestprof("report", "-f", "folded").stdout).stacks == {
        stack: first.get(stack, 0) + second.get(stack, 0) for stack in first | second}
    report = json.loads(guestprof("report", "-f", "json").stdout)
    assert report["instructions"] == sum(part.json()["instructions"] for part in parts)
    if mode == "--exact":
        assert {"caller": "main", "callee": "emit", "calls": 7,
                "per_invocation": 3.5} in report["edges"]


def instruction_counts(profile: str | Path) -> Counter[str]:
    costs = re.findall(r"^(?!calls=).*\n(?=(0x\w+) \d+ (\d+)$)",
                       guestprof("report", "-f", "callgrind", profile).stdout, re.M)
    counts: Counter[str] = Counter()
    for address, count in costs:
        counts[address] += int(count)
    return counts


def test_merge_adds_up_each_instruction_of_runs_that_took_other_branches() -> None:
    guest = build_guest(target_named("arm64"), "split.c")
    parts = [record("--exact", guest, rounds, output=f"{i}.gpf")
             for i, rounds in enumerate(["0", "  +3", "0x2", "11"])]
    guestprof("merge", "-o", "sum.gpf", *(part.path for part in parts))
    counts = instruction_counts("sum.gpf")
    assert counts == sum((instruction_counts(part.path) for part in parts), Counter())
    assert counts.total() == sum(part.json()["instructions"] for part in parts)
