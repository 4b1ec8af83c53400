"""Guests that generate code: through guestprof/guest.h, through perf's files, and unannounced."""

import re
from pathlib import Path

import pytest
from harness import NATIVE, ROOT, Target, build_guest, guestprof, qemu, record, run

VM = sorted((ROOT / "samples/vm").glob("*.c"))
EMITTERS = [path for path in VM if path.name.startswith("emit_")]
GENERATIONS = 5


def build_vm(target: Target, *flags: str) -> Path:
    return build_guest(target, VM, *flags, name="vm")


@pytest.mark.core
def test_the_vms_functions_keep_their_names_across_moves(target: Target) -> None:
    profile = record("--period", 1, build_vm(target), GENERATIONS)
    log = profile.result.stdout
    assert "moved heavy_1" in log
    assert log.split()[-1] == qemu(target, build_vm(target), GENERATIONS).stdout.split()[-1]

    # Every generation is the same code, run twice. heavy's loop is light's, for 6,000 rounds
    # rather than 2,000, and each round calls bump: two additions and a return.
    folded = profile.folded()
    bump = 2 + (2 if target.isa.startswith("mips") else 1)
    for number in range(GENERATIONS):
        callers = ("main", "run_generation", f"run_{number}")
        for name, rounds in (("light", 2000), ("heavy", 6000)):
            chain = (*callers, f"{name}_{number}")
            assert folded.ending_in(*chain, "bump") == 2 * rounds * bump
            assert folded.ending_in(*chain) == folded.ending_in(f"{name}_0") > 2 * rounds
        assert folded.through(*callers, f"fill_{number}", "store") > 0
    assert folded.truncated == 0
    assert not [stack for stack in folded.stacks if any("[jit]" in name for name in stack)]


def test_the_vms_states_have_the_cost_of_the_functions_that_they_cover(target: Target) -> None:
    """The reference is a build that reports nothing, in which the walker finds those functions."""
    silent = record("--period", 50, build_vm(target, "-DGP_GUEST_OFF"), 10).folded()
    profile = record("--period", 50, build_vm(target), 10)
    collecting, compiling = (profile.folded("--state", state) for state in ("gc", "compiler"))
    assert collecting.total == pytest.approx(silent.through("compact"), rel=0.05)
    assert collecting.through("compact") == 0
    assert compiling.through("translate") == profile.folded().through("translate") > 0
    assert compiling.through("translate") > 0.7 * compiling.total


def test_the_transition_trace_is_the_vms_own_log(target: Target) -> None:
    result = guestprof("trace", "--transitions", "-o", "trace", build_vm(target), 3)
    trace = Path("trace").read_text()
    transition = r"object 0x\w+: \S+ at 0x\w+ -> \S+ at 0x\w+"
    assert re.findall(transition, trace) == re.findall(transition, result.stdout) != []
    assert "fill_2" in trace


@pytest.mark.parametrize("name", ["perf-1.map", "jit-1.dump"])
def test_perf_files_name_code_from_the_moment_they_are_written(target: Target, name: str) -> None:
    profile = record("--period", 1, build_guest(target, ["perf_files.c", *EMITTERS]), name)
    folded = profile.folded()
    unnamed = folded.ending_in("main", "enter", f"[jit]+0x{profile.result.stdout.strip()}")
    twice = folded.ending_in("main", "enter", "JS:*twice a.js:1")
    assert twice == pytest.approx(2 * unnamed, rel=0.01) and unnamed > 3000
    assert folded.ending_in("main", "enter", "moving") == 2 * twice
    if name.endswith(".dump"):
        assert "script.js" in guestprof("annotate", "moving").stdout


@pytest.mark.targets("ia32")
def test_a_stub_that_pops_and_jumps_to_unnamed_code_keeps_its_callers(target: Target) -> None:
    folded = record("--exact", build_guest(target, "stacks/ia32_stubs.c")).folded()
    for name in ("first", "last", "after"):
        assert folded.ending_in("main", "enter", name) == folded.ending_in(name) > 0


@pytest.mark.core
@pytest.mark.targets("arm64", "mips")
def test_events_that_make_no_sense_do_no_harm(target: Target) -> None:
    guest = build_guest(target, "code_events.c")
    profile = record(guest)
    assert profile.result.stdout == qemu(target, guest).stdout
    assert "x" * 4095 in profile.functions()
    guestprof("trace", "--transitions", guest)


@pytest.mark.threads
@pytest.mark.targets("arm")
def test_reports_are_harmless_elsewhere_and_many_are_taken(target: Target) -> None:
    guest = build_guest(target, "code_events.c")
    expected = run(build_guest(NATIVE, "code_events.c"), 1000).stdout
    assert qemu(target, guest, 1000).stdout == record(guest, 100000).result.stdout == expected
