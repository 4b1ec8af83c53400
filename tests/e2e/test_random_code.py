"""Raw guests of random instructions. tests/fuzz/guest.c runs them from each of their words."""

import random
import signal
import struct
from pathlib import Path

import pytest

from harness import GUESTPROF, TARGETS, Profile, guestprof, record, run

TRANSLATES, COUNTS, VERIFIES, WRITABLE, DECODABLE = 1, 2, 4, 8, 16
CPUS = [*map(str, TARGETS), "cortex-m4"]
ON_UNICORN = (0, COUNTS | WRITABLE, DECODABLE | WRITABLE, DECODABLE | COUNTS, DECODABLE | VERIFIES)
TRANSLATED = (TRANSLATES | DECODABLE, TRANSLATES | COUNTS)


def run_code(cpu: str, options: int, code: bytes) -> tuple[int, ...]:
    """Gives the runs, the instructions, and how many of those were translated."""
    Path("input").write_bytes(cpu.encode() + bytes([0, options]) + code)
    result = run(GUESTPROF.parent / "fuzz", "input", env={"FUZZ_TARGET": "guest"})
    return tuple(map(int, result.stdout.splitlines()[-1].split()))


def run_random(cpu: str, options: int, size: int, seed: int = 0) -> tuple[int, ...]:
    counts = run_code(cpu, options, random.Random(f"{cpu} {options} {seed}").randbytes(size))
    runs, instructions, translated = counts
    assert instructions > runs // 10
    assert bool(translated) == bool(options & TRANSLATES)
    return counts


@pytest.mark.core
@pytest.mark.parametrize("cpu", CPUS)
def test_on_unicorn(cpu: str) -> None:
    for options in ON_UNICORN:
        run_random(cpu, options, 1024)


@pytest.mark.parametrize("cpu", CPUS)
def test_translated(cpu: str) -> None:
    for options in TRANSLATED:
        run_random(cpu, options, 128)


@pytest.mark.core
@pytest.mark.parametrize("cpu", CPUS)
def test_the_command_leaves_a_profile(cpu: str) -> None:
    chance = random.Random(cpu)
    for _ in range(4):
        # Each of Thumb's semihosting calls holds one of these bytes.
        Path("code").write_bytes(chance.randbytes(256).translate(None, b"\xab\xbc"))
        result = guestprof("record", "--exact", "--raw", cpu, "--base", 0, "--max-instructions",
                           5000, "--constant", "0x10000:2000M=0xe000e010", "code", status=None)
        assert "wrote guestprof.gpf" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("cpu", CPUS)
def test_at_length(cpu: str) -> None:
    plan = [(options, 65536) for options in ON_UNICORN]
    plan += [(options, 2048) for options in TRANSLATED]
    counts = [run_random(cpu, options, size, seed) for options, size in plan for seed in (1, 2)]
    print(cpu, "{:,} runs, {:,} instructions, {:,} translated".format(*map(sum, zip(*counts))))


NOP, BRANCH, NEVER_BRANCH_LIKELY, CALL, LOAD_FROM_0 = 0, 0x10000008, 0x54000008, 3 << 26, 0x8c020000


def record_mips(words: list[int], ending: signal.Signals, *options: str) -> Profile:
    Path("code").write_bytes(struct.pack(f">{len(words)}I", *words))
    return record(*options, "--raw", "mips", "--base", 0x10000, "code", status=128 + ending)


@pytest.mark.parametrize("nops", [1000, 1023])  # the second puts the slot on another page
def test_a_branch_whose_delay_slot_faults_is_not_counted(nops: int) -> None:
    profile = record_mips([NOP] * nops + [BRANCH, LOAD_FROM_0], signal.SIGSEGV, "--exact")
    assert profile.json()["instructions"] == nops


def test_a_branch_in_an_annulled_slot_has_no_slot() -> None:
    profile = record_mips([NEVER_BRANCH_LIKELY, CALL, LOAD_FROM_0], signal.SIGSEGV, "--exact")
    assert profile.json()["instructions"] == 2


@pytest.mark.parametrize("branch_likely", [0x539d0008, 0x592c0008])  # Capstone lacks the second
def test_translated_code_is_not_taken_for_such_a_slot(branch_likely: int) -> None:
    reserved = 0x61830271
    code = struct.pack(">4I", branch_likely, BRANCH, LOAD_FROM_0, reserved)
    assert run_code("mips", TRANSLATES | COUNTS, code)[0] > 0


def test_bytes_that_run_as_thumb_and_as_a32_keep_their_counts() -> None:
    run_random("arm", TRANSLATES | COUNTS, 2048, seed=206)


def test_the_call_of_a_boot_monitor_is_illegal() -> None:
    load_letter, monitor_putchar = 0x24040041, 0x00000185
    assert record_mips([load_letter, monitor_putchar], signal.SIGILL).result.stdout == ""


ADD, NEXT_BLOCK, LOAD_FROM_X1, ABORTS_UNICORN = 0x91000400, 0x14000001, 0xf9400020, 0x2ecc0e86


@pytest.mark.core
@pytest.mark.parametrize("words, ending, count", [
    ([ADD, NEXT_BLOCK, ABORTS_UNICORN], signal.SIGILL, 2),
    # A block has 512 instructions at most, so only the search for the fault gets that far.
    ([ADD] * 505 + [LOAD_FROM_X1] + [ADD] * 20 + [ABORTS_UNICORN], signal.SIGSEGV, 505)])
def test_an_abort_in_unicorn_loses_no_profile(words: list[int], ending: signal.Signals,
                                              count: int) -> None:
    Path("code").write_bytes(struct.pack(f"<{len(words)}I", *words))
    profile = record("--exact", "--raw", "arm64", "--base", 0x10000, "code", status=128 + ending)
    assert profile.json()["instructions"] == count
