"""Bad pointers and lengths in system calls. tests/unit/test_bad_arguments.c makes random ones."""

import signal
from pathlib import Path

import pytest

from harness import FIVE_TARGETS, NATIVE, Target, build_guest, guestprof, record, run


def guest_for(target: Target) -> Path:
    return build_guest(target, "linux/bad_arguments.c", "-D_GNU_SOURCE")


def test_each_gets_the_kernels_answer(target: Target) -> None:
    Path("native").mkdir()
    expected = run(guest_for(NATIVE), cwd=Path("native")).stdout.splitlines()
    # LeakSanitizer cannot trace a process that has changed its user.
    result = guestprof("run", guest_for(target), env={"LSAN_OPTIONS": "detect_leaks=0"})
    assert result.stdout.splitlines() == expected


@pytest.mark.targets(*FIVE_TARGETS)
@pytest.mark.parametrize("deed", ["unmap code", "protect code", "unmap stack", "protect stack"])
def test_a_guest_that_loses_its_own_memory_leaves_a_profile(target: Target, deed: str) -> None:
    profile = record("--period", 1, guest_for(target), deed, status=128 + signal.SIGSEGV)
    assert profile.folded().through("main") > 0
