"""`record`: its options, and the profile that it leaves however a run ends."""

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (GUESTPROF, RISING_SECONDS, ROOT, Profile, Target, build_guest, guestprof, qemu,
                     record, target_named)
from harness.process import drain_terminal

ARM64 = target_named("arm64")


def endings(target: Target = ARM64) -> Path:
    return build_guest(target, "endings.c", "-pthread")


def test_period_one_counts_every_instruction(target: Target) -> None:
    profile = record("--period", 1, build_guest(target, "hello.c"))
    summary = profile.json()
    assert summary["samples"] == summary["instructions"] == profile.folded().total


@pytest.mark.parametrize("spelling", ["100000", "1e5", "100_000", "0x186a0", "100k", "0.1M"])
def test_numbers_may_be_spelt_in_several_ways(spelling: str) -> None:
    result = guestprof("run", "--max-instructions", spelling, endings(), status=124)
    assert "after 100000 instructions" in result.stderr


@pytest.mark.parametrize("option", [
    "--period=0", "--period=-1", "--period=1.5", "--period=1e30", "--period=", "--period=5x",
    "--clock=sundial", "--walker=\x1b[2J", "--timeout=nan", "--timeout=0", "--env=NAME"])
def test_a_bad_option_gets_one_line_that_names_it(option: str) -> None:
    result = guestprof("record", option, endings(), status=125)
    assert result.stderr.startswith(f"guestprof: {option.split('=')[0]} ")
    assert result.stderr.count("\n") == 1 and "\x1b" not in result.stderr


@pytest.mark.parametrize("path", ["missing/out.gpf", "."])
def test_an_output_that_cannot_be_written_is_refused_before_the_run(path: str) -> None:
    result = guestprof("record", "-o", path, build_guest(ARM64, "hello.c"), status=125)
    assert result.stdout == "" and path in result.stderr


def test_the_profile_may_not_replace_the_program() -> None:
    original = build_guest(ARM64, "hello.c").read_bytes()
    Path("hello").write_bytes(original)
    guestprof("record", "-o", "./hello", "hello", status=125)
    assert Path("hello").read_bytes() == original


@pytest.mark.core
def test_a_crash_shows_its_fault_instruction_and_stack(target: Target) -> None:
    source = (ROOT / "tests/guests/endings.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "the crash" in text)
    profile = record(endings(target), "crash", status=139)
    for stderr in (profile.result.stderr,
                   guestprof("run", endings(target), "crash", status=139).stderr):
        assert "write to 0x0," in stderr
        assert re.search(r"at 0x\w+: .*\b(mov|str|sw)", stderr)
        assert re.search(rf"poke \(inlined\) at \S*endings.c:{line}\n.* crash at .*\n.* main at ",
                         stderr)
    assert profile.folded().ending_in("main", "work") > 0


@pytest.mark.targets("arm")
def test_a_stack_overflow_is_shown_in_a_few_lines(target: Target) -> None:
    stderr = guestprof("run", endings(target), "overflow", status=139).stderr
    assert re.search(r"\(\d{5,} frames like this one\)\n.* main at ", stderr)
    assert stderr.count("\n") < 20


def test_abort_shows_who_called_it() -> None:
    assert re.search(r" abort .*\n.* main at ",
                     guestprof("run", endings(), "abort", status=134).stderr)


@pytest.mark.threads
@pytest.mark.parametrize("clock", ["instructions", "time"])
@pytest.mark.parametrize("limit, a_second", [("--max-instructions", 10**8), ("--timeout", 1)])
def test_a_limit_keeps_the_profile(limit: str, a_second: int, clock: str) -> None:
    def has_work(seconds: float) -> bool:
        profile = record(f"{limit}={seconds * a_second:g}", "--clock", clock, endings(), "spin",
                         status=124)
        assert limit in profile.result.stderr
        return profile.folded().ending_in("work") > 0

    assert any(map(has_work, RISING_SECONDS))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_profile(number: signal.Signals) -> None:
    with subprocess.Popen([GUESTPROF, "record", "--timeout=60", endings(), "spin"],
                          stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline() == b"spinning\n"
        process.send_signal(number)
    assert process.returncode in (128 + number, -number)
    assert "main;work " in guestprof("report", "--format", "folded").stdout


@pytest.mark.core
@pytest.mark.threads
@pytest.mark.parametrize("clock", ["instructions", "time"])
def test_each_process_leaves_its_own_profile(clock: str) -> None:
    parent = record("--clock", clock, "--period", 20, endings(), "fork")
    (path,) = Path().glob("guestprof.*.gpf")
    child = Profile(path, parent.result).folded()
    assert parent.folded().through("in_child") == child.ending_in("main", "work") == 0
    if clock == "instructions":
        assert child.through("in_child", "work") == pytest.approx(
            2 * parent.folded().ending_in("main", "work"), rel=0.01)


@pytest.mark.core
def test_a_profile_goes_on_across_exec_to_another_target() -> None:
    split = build_guest(target_named("mips"), "split.c")
    profile = record(endings(), "exec", split, 20)
    assert profile.result.stdout == qemu(target_named("mips"), split, 20).stdout
    folded = profile.folded()
    assert folded.ending_in("main", "work") > 0 and folded.through("main", "emit", "work") > 0
    assert folded.truncated == 0


def test_exec_of_a_host_program_keeps_the_profile() -> None:
    profile = record(endings(), "exec", "/bin/sh", "-c", "exit 7", status=7)
    assert profile.folded().ending_in("main", "work") > 0


@pytest.mark.threads
def test_threads_are_kept_apart_by_name() -> None:
    profile = record("--period", 100, endings(), "threads")
    ox, ferret = (profile.folded("--thread", name).through("work") for name in ("ox", "ferret"))
    assert ferret == pytest.approx(3 * ox, rel=0.01)


@pytest.mark.threads
def test_the_time_clock_sees_a_guest_that_waits() -> None:
    def share_seen(microseconds: int) -> float:
        profile = record("--clock", "time", endings(), "nap", microseconds)
        return profile.folded("--state", "external").through("main", "nap") / microseconds

    assert any(share_seen(int(seconds * 1e6)) > 0.5 for seconds in RISING_SECONDS)


@pytest.mark.core
@pytest.mark.targets("ia32", "thumb")
def test_recursion_100000_deep_has_whole_stacks(target: Target) -> None:
    functions = record("--period", 20000, build_guest(target, "recursion.c"), 100000).functions()
    assert "[truncated]" not in functions
    assert functions["ping"]["total"] > functions["main"]["total"] * 0.7


@pytest.mark.core
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_deep_stacks_that_change_between_ticks_are_the_true_ones(target: Target,
                                                                 level: str) -> None:
    """Each leaf of the guest has its own chain of callers, which is known from its source."""
    folded = record("--period", 9973, build_guest(target, "deep.c", level)).folded()
    for leaf, outer, depth in (("first", "left", 1500), ("second", "right", 1500),
                               ("third", "right", 700)):
        expected = ("main", outer, *["descend"] * 600, "middle", *["descend"] * depth, leaf, "work")
        stacks = [stack for stack in folded.stacks if stack[-2:] == (leaf, "work")]
        assert [stack[stack.index("main"):] for stack in stacks] == [expected]


def test_a_profile_needs_neither_program_nor_source() -> None:
    source = Path("gone.c").absolute()
    source.write_text("int main(void) {\n  for (volatile int i = 0; i < 99999; i++) /* here */;\n}")
    Path("gone").write_bytes(build_guest(ARM64, source).read_bytes())
    record("gone")
    source.unlink()
    Path("gone").unlink()
    listing = guestprof("annotate", "main").stdout
    assert "/* here */" in listing and " ret" in listing


def test_a_long_run_shows_progress_on_a_terminal_and_takes_it_away() -> None:
    screen, terminal = pty.openpty()
    with subprocess.Popen([GUESTPROF, "record", "--timeout=60", endings(), "spin"], stdin=terminal,
                          stdout=terminal, stderr=terminal, env={**os.environ, "TERM": "xterm"},
                          start_new_session=True) as process:
        shown = b""
        while b"billion instructions" not in shown and select.select([screen], [], [], 30)[0]:
            shown += os.read(screen, 4096)
        process.terminate()
    shown += drain_terminal(screen, terminal)
    assert re.match(rb"spinning\r\n(\rguestprof: [^\r]*instructions[^\r]*\r)+\r\x1b\[K", shown)
