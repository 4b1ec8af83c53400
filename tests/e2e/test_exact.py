"""`record --exact`, against qemu-user's single steps and arithmetic."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from harness import (GUESTPROF, Profile, Target, build_guest, guestprof, qemu, record, run,
                     target_named)
from harness.no_libc import FIBONACCI_CALLS, ROUNDS, no_libc

ARM64 = target_named("arm64")
CONTROL_ROUNDS, CONTROL_DEPTH = 5, 20


def exact(*arguments: str | Path | int, status: int = 0, output: str = "exact.gpf") -> Profile:
    return record("--exact", "--deterministic", "--engine", "unicorn", *arguments, status=status,
                  output=output)


def calls(profile: Profile) -> Counter[str]:
    return Counter({name: function["calls"] for name, function in profile.functions().items()})


def edges(profile: Profile) -> dict[tuple[str, str], Any]:
    return {(edge["caller"], edge["callee"]): edge for edge in profile.json()["edges"]}


def single_steps(target: Target, guest: Path) -> Counter[str]:
    """qemu-user's count of instructions, by function."""
    old = "-singlestep" in run(target.qemu, "-h").stdout
    qemu(target, "-singlestep" if old else "-one-insn-per-tb", "-d", "exec,nochain", "-D", "steps",
         guest)
    return Counter(re.findall(r"^Trace .*\] (\w+)$", Path("steps").read_text(), re.MULTILINE))


@pytest.mark.parametrize("level", [pytest.param("-O2", marks=pytest.mark.core), "-O0"])
def test_counts_equal_single_steps(target: Target, level: str) -> None:
    guest = no_libc(target, level)
    profile = exact(guest)
    stepped = single_steps(target, guest)
    if target.isa == "ia32" and re.search(r"version \d\d", run(target.qemu, "--version").stdout):
        # From version 10, qemu takes all repetitions of `rep` in one step.
        stepped["awkward"] += sum(max(number % 8, 1) - 1 for number in range(100))
    counted: Counter[str] = Counter()
    for stack, weight in profile.folded("--no-inlined").stacks.items():
        counted[stack[-1]] += weight
    assert counted == stepped
    assert profile.json()["instructions"] == stepped.total()

    functions = profile.functions()
    assert calls(profile)["awkward"] == ROUNDS
    assert calls(profile)["fibonacci"] == FIBONACCI_CALLS
    assert functions["fibonacci"]["total"] == functions["fibonacci"]["self"]
    assert functions["start"]["total"] == stepped.total()
    assert edges(profile)["hot", "awkward"]["per_invocation"] == ROUNDS
    assert edges(profile)["fibonacci", "fibonacci"]["calls"] == FIBONACCI_CALLS - 1


def test_calls_across_longjmp_signals_coroutines_and_threads(target: Target) -> None:
    flags = ["-O2", "-DTAIL_CALLS"] + ["-mno-abicalls", "-fno-pic"] * target.isa.startswith("mips")
    profile = exact(build_guest(target, "truth/control.c", *flags))
    rounds, frames = CONTROL_ROUNDS, CONTROL_DEPTH + 1
    expected = {"left": rounds, "right": rounds, "leaf": 2 * rounds, "descend": rounds * frames,
                "protect": 3, "on_signal": 2 * rounds, "on_fault": rounds, "touch": rounds,
                "ping": 1, "pong": 1, "pass": 3 * rounds + 1, "worker": 2,
                "spin": 2 * rounds * frames, "finish": 1}
    assert {name: calls(profile)[name] for name in expected} == expected
    folded = profile.folded()
    assert folded.through("tails", "leaf") > 0 == folded.through("left", "leaf")
    assert folded.through("main", "jumps", "mark") > 0 == folded.through("descend", "mark")


def test_calls_across_exceptions(target: Target) -> None:
    counts = calls(exact(build_guest(target, "truth/exceptions.cc", compiler="gcc")))
    assert (counts["relay"], counts["thrower"], counts["mark"]) == (3, 9, 15)


@pytest.mark.parametrize("limit", [1, 2, 57, 1001])
def test_a_run_that_is_cut_short_counts_what_ran(target: Target, limit: int) -> None:
    assert exact("--max-instructions", limit, no_libc(target), status=124).folded().total == limit


def test_the_total_is_the_machines_count(target: Target) -> None:
    """With faults, signals, threads and instructions that the kernel carries out."""
    guest = build_guest(target, "truth/control.c", "-O0", static=False)
    sampled = record("--deterministic", guest).json()["instructions"]
    assert exact(guest).folded().total == sampled


def test_sampling_converges_even_when_the_loop_divides_the_period(target: Target) -> None:
    guest = build_guest(target, "truth/period.c")
    short, longer = (exact("--region", "main", guest, rounds).folded().total for rounds in (11, 12))
    samples, rounds_a_period = 10_000, 8
    arguments = guest, samples * rounds_a_period
    true = exact(*arguments)
    sampled = record("--deterministic", "--engine", "unicorn", "--period",
                     rounds_a_period * (longer - short), *arguments)
    assert sampled.json()["samples"] >= samples * 0.99
    total, estimates = true.folded().total, sampled.functions()
    for name, function in true.functions().items():
        for measure in ("self", "total"):
            estimate = estimates.get(name, {}).get(measure, 0)
            assert abs(estimate - function[measure]) < total / 100, (name, measure)


def test_region_leaves_out_the_rest(target: Target) -> None:
    guest = no_libc(target)
    whole = exact(guest).functions()
    for name in ("hot", "fibonacci"):
        part = exact("--region", name, guest)
        assert part.json()["instructions"] == part.folded().total == whole[name]["total"]
        assert part.folded().through("start", name) == whole[name]["total"]
        assert calls(part)[name] == whole[name]["calls"]


def test_region_goes_on_through_tail_calls_and_ends_at_longjmp() -> None:
    guest = build_guest(ARM64, "truth/control.c", "-O2", "-DTAIL_CALLS")
    assert calls(exact("--region", "left", guest))["leaf"] == CONTROL_ROUNDS
    counts = calls(exact("--region", "descend", guest))
    assert (counts["longjmp"], counts["mark"]) == (CONTROL_ROUNDS, 0)


def test_regions_and_states_that_the_guest_marks(target: Target) -> None:
    guest = build_guest(target, "truth/reporter.c", "-fasynchronous-unwind-tables")
    assert calls(exact("--region", "measured", guest))["step"] == 7
    profile = exact(guest)
    each = profile.functions()["step"]["self"] // (100 + 7 + 5)
    assert profile.folded("--state", "gc").ending_in("collect", "steps", "step") == 5 * each


def test_bad_usage_keeps_the_last_profile() -> None:
    guest = no_libc(ARM64)
    before = exact(guest).path.read_bytes()
    for options in (["--region", "nowhere"], ["--period", "5"], ["--clock", "time"]):
        assert exact(*options, guest, status=125).path.read_bytes() == before


def test_a_forked_process_starts_from_nothing() -> None:
    parent = exact(build_guest(ARM64, "truth/reporter.c", "-fasynchronous-unwind-tables"), "",
                   "fork")
    child = Profile(next(Path().glob("exact.*.gpf")), parent.result)
    assert (calls(parent)["main"], calls(parent)["step"]) == (1, 0)
    assert (calls(child)["main"], calls(child)["step"]) == (0, 112)
    assert child.folded().through("main", "steps") > 0


def test_sizes_and_peak_stacks(target: Target) -> None:
    guest = build_guest(target, "truth/stack_use.c")
    report = exact(guest).json()
    sizes = {name: int(size, 16) for size, name in re.findall(
        r"^\w+ (\w+) t (\w+)$", run(target.tool("nm"), "-S", guest).stdout, re.MULTILINE)}
    for function in report["functions"]:
        if function["name"] in ("inner", "wide", "deep"):
            assert function["size"] == sizes[function["name"]]

    main, worker = report["threads"]
    assert main["peak_chain"][:3] == ["inner", "wide", "main"]
    assert 50_000 < main["peak_stack"] < 51_000
    assert worker["peak_chain"][0] == "worker" and 9000 < worker["peak_stack"] < 10_000
    larger = exact(build_guest(target, "truth/stack_use.c", "-DINNER_BYTES=20064")).json()
    assert larger["threads"][0]["peak_stack"] == main["peak_stack"] + 64


def test_recursion_keeps_calls_and_totals_exact() -> None:
    profile = exact(build_guest(ARM64, "truth/tangle.c"), 6, 8, 2000)
    folded, functions = profile.folded("--no-inlined"), profile.functions()
    cost_of_bottom = functions["bottom"]["self"] // 2000
    for name, count, above_bottom in map(str.split, profile.result.stdout.splitlines()):
        assert functions[name]["calls"] == int(count)
        assert int(above_bottom) * cost_of_bottom == sum(
            weight for stack, weight in folded.stacks.items()
            if stack[-1] == "bottom" and name in stack)


def peak_kibibytes(*arguments: str | Path | int) -> int:
    run("time", "-f%M", "-o", "peak", GUESTPROF, "record", "--exact", "--engine", "unicorn",
        *arguments)
    return int(Path("peak").read_text())


@pytest.mark.parametrize("functions, depth, rounds", [
    (2, 10_000, 10), (5, 50, 3000), pytest.param(24, 200, 5000, marks=pytest.mark.slow)])
def test_memory_does_not_follow_the_length_of_the_run(functions: int, depth: int,
                                                      rounds: int) -> None:
    guest = build_guest(ARM64, "truth/tangle.c")
    short, long = (peak_kibibytes(guest, functions, depth, rounds * times) for times in (1, 10))
    assert long < short * 1.1


def test_one_more_instruction_shows_in_diff_and_trips_the_gate(target: Target) -> None:
    packed = "-falign-functions=1", "-falign-loops=1", "-falign-jumps=1", "-falign-labels=1"
    old = exact(no_libc(target, *packed), output="old.gpf")
    new = exact(no_libc(target, *packed, '-DEXTRA="nop"'), output="new.gpf")
    grown = {name: function["self"] - old.functions()[name]["self"]
             for name, function in new.functions().items()}
    assert {name: more for name, more in grown.items() if more} == {"hot": ROUNDS}
    guestprof("diff", "--fail-above", 0, old.path, old.path)
    shown = guestprof("diff", "--fail-above", 0, old.path, new.path, status=1).stdout
    assert re.search(rf"\+{ROUNDS}\b.*\bhot\b", shown)
