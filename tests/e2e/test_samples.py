"""Samples whose cost splits are known from their source come out in those ratios."""

from collections import Counter

import pytest

from harness import Folded, Target, build_guest, qemu, record

Shares = dict[tuple[str, ...], float]

LEVELS = pytest.mark.parametrize("level", ["-O0", "-O2"])

SPLIT: Shares = {
    ("main", "parse", "work"): 0.1,
    ("main", "optimise", "fold", "work"): 0.2,
    ("main", "optimise", "allocate", "work"): 0.4,
    ("main", "emit", "work"): 0.3,
}


def shares_of(folded: Folded, chains: Shares) -> Shares:
    """Each chain's share of the chains' sum."""
    weights = {chain: folded.ending_in(*chain) for chain in chains}
    return {chain: weight / max(1, sum(weights.values())) for chain, weight in weights.items()}


def assert_shares(folded: Folded, shares: Shares, within: float) -> None:
    """The shares are these, and every stack is whole."""
    assert shares_of(folded, shares) == pytest.approx(shares, abs=within)
    assert folded.truncated == 0
    for stack in folded.stacks:
        assert stack[0] in ("_start", "__start"), stack
        if stack[-1] == "work":
            assert any(stack[-len(chain):] == chain for chain in shares), stack


@pytest.mark.core
@LEVELS
def test_split_on_the_instruction_clock(target: Target, level: str) -> None:
    guest = build_guest(target, "split.c", level)
    profile = record("--period", 500, guest, 50)
    assert profile.result.stdout == qemu(target, guest, 50).stdout
    folded = profile.folded()
    assert_shares(folded, SPLIT, within=0.01)
    assert folded.ending_in("work") > 0.97 * folded.total
    assert folded.total == pytest.approx(profile.json()["instructions"], rel=0.01)


@LEVELS
def test_split_on_the_time_clock(target: Target, level: str) -> None:
    guest = build_guest(target, "split.c", level)
    rounds = 1500
    expected = qemu(target, guest, rounds).stdout
    # A busy host's pauses land on a few samples. Adding runs evens that out, but not a bias.
    stacks: Counter[tuple[str, ...]] = Counter()
    for _ in range(20):
        profile = record("--clock", "time", "--period", 100, "--engine", "unicorn", guest, rounds)
        assert profile.result.stdout == expected
        stacks.update(profile.folded().stacks)
        if shares_of(Folded(stacks), SPLIT) == pytest.approx(SPLIT, abs=0.05):
            break
    assert_shares(Folded(stacks), SPLIT, within=0.05)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_default_period_suits_a_short_run(target: Target, compiler: str) -> None:
    folded = record(build_guest(target, "split.c", compiler=compiler), 2).folded()
    assert_shares(folded, SPLIT, within=0.05)


@LEVELS
def test_deep_recursion_keeps_every_frame(target: Target, level: str) -> None:
    guest = build_guest(target, "recursion.c", level)
    arguments = (3000, 400000)
    profile = record("--period", 10000, guest, *arguments)
    assert profile.result.stdout == qemu(target, guest, *arguments).stdout
    bottom = ("main", *["ping", "pong"] * 1500, "work")
    assert_shares(profile.folded(), {("main", "work"): 0.25, bottom: 0.75}, within=0.02)


def test_virtual_calls_have_demangled_names(target: Target) -> None:
    guest = build_guest(target, "shapes.cc")
    profile = record("--period", 500, guest, 50)
    assert profile.result.stdout == qemu(target, guest, 50).stdout
    shares: Shares = {
        ("main", f"shapes::Polygon<{sides}>::draw", "work"): sides / 12 for sides in (3, 4, 5)}
    assert_shares(profile.folded(), shares, within=0.01)
