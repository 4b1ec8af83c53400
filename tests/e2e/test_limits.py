"""What happens at the limits of docs/limits.md, and when writing a profile goes wrong."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (GUESTPROF, Target, build_guest, guestprof, parse_folded, record, run,
                     target_named)
from harness.process import Argument, Result
from harness.synthetic import MAGIC, Synthetic, container

ARM64 = target_named("arm64")
OLD = b"the profile of an earlier run"


def limited(limit: str, *arguments: Argument, status: int) -> Result:
    """Under one of the shell's limits, and one on CPU time."""
    return run("bash", "-c", f'ulimit -t 60 {limit}; exec "$@"', "-", GUESTPROF, *arguments,
               status=status)


@pytest.mark.parametrize("mode", ["--exact", "--clock=instructions"])
def test_a_guest_that_takes_every_mapping_still_has_a_profile(mode: str) -> None:
    profile = record(mode, build_guest(ARM64, "sizes.c"), "mappings", 100_000)
    count, cause = profile.result.stdout.split(": ")
    assert 61_900 < int(count) < 62_000 and cause == "Cannot allocate memory\n"
    assert profile.folded().through("mappings") > 0


def test_the_address_space_ends(target: Target) -> None:
    count, cause = guestprof("run", build_guest(target, "sizes.c"), "reserved_gibibytes",
                             1000).stdout.split(": ")
    assert int(count) in ((511,) if target.pointer_size == 8 else (1, 2, 3))
    assert cause == "Cannot allocate memory\n"


def test_a_million_frames_are_whole() -> None:
    report = record("--engine=unicorn", build_guest(ARM64, "sizes.c"), "frames", 1_000_000).json()
    totals = {function["name"]: function["total"] for function in report["functions"]}
    assert report["truncated"] == 0 and totals["start_thread"] > 0.99 * report["total"]


def test_every_report_takes_a_stack_10000_deep() -> None:
    profile = Synthetic().add(["main", *["ping", "pong"] * 5000], 7).save("deep.gpf")
    for form in ("top tree callers threads json html svg pprof cpuprofile callgrind speedscope "
                 "firefox").split():
        guestprof("report", "-f", form, "-o", "out", profile)
        assert Path("out").stat().st_size > 0
    stacks = parse_folded(guestprof("report", "-f", "folded", profile).stdout).stacks
    assert [(len(stack), weight) for stack, weight in stacks.items()] == [(10_001, 7)]


@pytest.mark.parametrize("limit, cause", [("-v 1000000", "GiB of address space"),
                                          ("-d 500000", "1 GiB for Unicorn")])
def test_too_little_memory_to_start_is_named(limit: str, cause: str) -> None:
    assert cause in limited(limit, "record", build_guest(ARM64, "hello.c"), status=125).stderr


@pytest.mark.parametrize("mode", ["--exact", "--clock=instructions"])
def test_a_guest_that_takes_all_that_ulimit_allows_still_has_a_profile(mode: str) -> None:
    result = limited("-d 1600000", "record", mode, build_guest(ARM64, "sizes.c"), "mebibytes",
                     1000, status=0)
    count, cause = result.stdout.split(": ")
    assert 50 < int(count) < 1600000 / 1024 - 1024 and cause == "Cannot allocate memory\n"
    assert parse_folded(guestprof("report", "-f", "folded").stdout).total > 0


@pytest.mark.slow
def test_running_out_of_memory_is_not_blamed_on_the_guest() -> None:
    result = limited("-d 1320000", "record", "--engine=unicorn", build_guest(ARM64, "sizes.c"),
                     "functions", 200_000, status=125)
    assert "out of memory" in result.stderr and "killed" not in result.stderr


def test_a_huge_profile_is_refused_before_it_is_unpacked() -> None:
    Path("claims.gpf").write_bytes(MAGIC + (1).to_bytes(4, "little")
                                   + (5 << 30).to_bytes(8, "little"))
    assert "4 GiB" in limited("-d 50000", "report", "claims.gpf", status=2).stderr
    Path("zeros.gpf").write_bytes(container(bytes(100 << 20)))
    assert "out of memory" in limited("-d 50000", "report", "zeros.gpf", status=2).stderr


def test_a_profile_that_does_not_fit_leaves_the_old_one() -> None:
    Path("guestprof.gpf").write_bytes(OLD)
    result = limited("-f 1", "record", build_guest(ARM64, "hello.c"), status=125)
    assert "cannot write guestprof.gpf: File too large" in result.stderr
    assert Path("guestprof.gpf").read_bytes() == OLD and os.listdir() == ["guestprof.gpf"]


@pytest.mark.parametrize("limit, ending", [("1G", "ended by SIGPIPE"), ("100", "at a limit")])
def test_a_closed_pipe_costs_no_profile(limit: str, ending: str) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    guest = build_guest(ARM64, "hello.c")
    subprocess.run([GUESTPROF, "record", "--max-instructions", limit, guest],
                   stdout=writer, stderr=writer, timeout=120, check=False)
    os.close(writer)
    assert ending in guestprof("report").stdout


def test_a_kill_while_saving_a_profile_leaves_the_old_one() -> None:
    """Past a limit on file size, the kernel's signal ends the process in the middle of a write."""
    profile = record("--exact", build_guest(ARM64, "hello.c")).path
    before = profile.read_bytes()
    limited("-c 0 -f 1", "merge", "-o", profile, profile, profile, status=128 + signal.SIGXFSZ)
    assert profile.read_bytes() == before and os.listdir() == [profile.name]
