"""A file that cannot be run gets one line that names it and the cause, and its own status."""

import os
import random
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import FIVE_TARGETS, NATIVE, Target, build_guest, guestprof, target_named

CANNOT_RUN = 126
NOT_FOUND = 127
ELF_HEADER_SIZE = 64

Maker = Callable[[Path], object]


def hello(*flags: str) -> bytes:
    return build_guest(target_named("arm64"), "hello.c", *flags).read_bytes()


def assert_refused(command: str, path: Path, status: int, cause: str) -> None:
    result = guestprof(command, path, status=status, timeout=20)
    (line,) = result.stderr.splitlines()
    assert str(path) in line
    assert cause in line.replace(str(path), "")
    assert result.stdout == ""
    assert not Path("guestprof.gpf").exists()


CASES: dict[str, tuple[Maker, int, str]] = {
    "missing": (lambda path: None, NOT_FOUND, "No such file"),
    "dangling": (lambda path: path.symlink_to("nowhere"), NOT_FOUND, "No such file"),
    "folder": (Path.mkdir, CANNOT_RUN, "directory"),
    "pipe": (os.mkfifo, CANNOT_RUN, "regular file"),
    "empty": (Path.touch, CANNOT_RUN, "empty"),
    "text": (lambda path: path.write_text("int main() {}\n" * 9), CANNOT_RUN, "not an ELF"),
    "object": (lambda path: path.write_bytes(hello("-c")), CANNOT_RUN, "object"),
    "host": (lambda path: path.write_bytes(build_guest(NATIVE, "hello.c").read_bytes()),
             CANNOT_RUN, "x86-64"),
}


@pytest.mark.core
@pytest.mark.parametrize("command", ["run", "record"])
@pytest.mark.parametrize("case", CASES)
def test_the_cause_is_named(tmp_path: Path, command: str, case: str) -> None:
    make, status, cause = CASES[case]
    make(tmp_path / "a program")
    assert_refused(command, tmp_path / "a program", status, cause)


@pytest.mark.core
@pytest.mark.targets(*FIVE_TARGETS)
def test_a_program_cut_short(tmp_path: Path, target: Target) -> None:
    whole = build_guest(target, "hello.c").read_bytes()
    for length in (4, 20, ELF_HEADER_SIZE + 1, 1000, len(whole) // 2):
        (tmp_path / "cut").write_bytes(whole[:length])
        assert_refused("record", tmp_path / "cut", CANNOT_RUN, "cut short")


def test_a_program_needs_no_execute_bit(tmp_path: Path) -> None:
    (tmp_path / "plain").write_bytes(hello())
    assert guestprof("run", tmp_path / "plain").stdout == "Hello, world\n"


@pytest.mark.core
@pytest.mark.targets("arm64", "mips")
def test_damaged_headers_never_bring_us_down(tmp_path: Path, target: Target) -> None:
    """The guest may run, crash or be refused; whenever it ran, it leaves a profile."""
    whole = build_guest(target, "hello.c").read_bytes()
    chance = random.Random(1)
    for attempt in range(25):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(4, 6 * ELF_HEADER_SIZE)] = chance.choice((0, 1, 0x7f, 0xff))
        (tmp_path / "damaged").write_bytes(damaged)
        output = tmp_path / f"{attempt}.gpf"
        result = guestprof("record", "-o", output, "--max-instructions", 100000,
                           tmp_path / "damaged", status=None)
        if not output.exists():
            assert result.status in (CANNOT_RUN, NOT_FOUND), result
            assert len(result.stderr.splitlines()) == 1
