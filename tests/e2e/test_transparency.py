"""A guest does under guestprof what it does under qemu-user, however often it is sampled."""

import pytest

from harness import ALL_TARGETS, NATIVE, Target, build_guest, guestprof, qemu, record, run

TOUR_STATUS = 42
SHORTEST_PERIODS = pytest.mark.parametrize("clock", ["instructions", "time"])


@pytest.mark.core
@pytest.mark.targets(*ALL_TARGETS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_libc_behaves_as_under_qemu(target: Target, level: str) -> None:
    command = (build_guest(target, "libc_tour.c", level, "-lm"), "100", "two words")
    text, env = b"in\0put \xff\n", {"GREETING": "hello"}
    expected = qemu(target, *command, status=TOUR_STATUS, stdin=text, env=env)
    assert guestprof("run", *command, status=TOUR_STATUS, stdin=text, env=env) == expected


@pytest.mark.core
@pytest.mark.threads
@SHORTEST_PERIODS
def test_the_shortest_period_changes_nothing(target: Target, clock: str) -> None:
    guest = build_guest(target, "libc_tour.c", "-O2", "-lm")
    rounds = 100 if clock == "instructions" else 20000
    sampled = record("--clock", clock, "--period", 1, guest, rounds, status=TOUR_STATUS)
    assert sampled.result.stdout == qemu(target, guest, rounds, status=TOUR_STATUS).stdout
    report = sampled.json()
    unsampled = record("--period", 10**9, guest, rounds, output="rare.gpf", status=TOUR_STATUS)
    assert report["instructions"] == unsampled.json()["instructions"]
    assert report["samples"] > 0
    if clock == "instructions":
        assert report["samples"] == report["instructions"]


@pytest.mark.parametrize("workload", ["integer", "float", "calls", "interpreter", "strings"])
def test_benchmarks_print_the_native_checksum(target: Target, workload: str) -> None:
    source = f"bench/workloads/{workload}.c"
    expected = run(build_guest(NATIVE, source, "-lm"), 1).stdout
    assert record("--period", 97, build_guest(target, source, "-lm"), 1).result.stdout == expected


@pytest.mark.core
@pytest.mark.parametrize("period", [(), ("--period", 101)], ids=["adaptive", "fixed"])
def test_two_runs_give_one_profile(target: Target, period: tuple[str | int, ...]) -> None:
    guest = build_guest(target, "bench/workloads/calls.c", "-lm")
    first, second = (record(*period, guest, 1, output=name) for name in ("1.gpf", "2.gpf"))
    assert len(first.folded().stacks) > 50
    for name in ("folded", "json"):
        assert first.report("--format", name) == second.report("--format", name)
