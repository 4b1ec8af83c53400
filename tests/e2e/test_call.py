"""--call: one function of a program, a shared library or firmware."""

import random
import shutil
import zlib
from pathlib import Path

import pytest
from harness import Target, build_guest, guestprof, record, run
from harness.firmware import build_firmware
from harness.targets import ARM

DATA = random.Random(1).randbytes(3000)


def assert_checksum_alone_is_counted(guest: Path) -> None:
    Path("data.bin").write_bytes(DATA)
    profile = record("--exact", "--call", "crc32,@data.bin,#", guest)
    assert profile.result.stdout == f"{zlib.crc32(DATA)} ({zlib.crc32(DATA):#x})\n"
    assert {name for name in profile.functions() if "get_pc_thunk" not in name} == {"crc32"}
    sampled = record("--period", 1, "--call", "crc32,@data.bin,#", guest, output="sampled.gpf")
    assert sampled.folded().through("crc32") == profile.json()["instructions"] > 4 * len(DATA)


@pytest.mark.parametrize("kind", [pytest.param("static", marks=pytest.mark.core), "library"])
def test_checksum(target: Target, kind: str) -> None:
    flags = ["-shared", "-fPIC"] if kind == "library" else []
    assert_checksum_alone_is_counted(build_guest(target, "bare/checksum.c", *flags))


def test_checksum_in_firmware() -> None:
    assert_checksum_alone_is_counted(build_firmware("cortex-m3", "bare/checksum.c"))


@pytest.mark.targets("ia32", "thumb", "armel", "arm64", "mips")
def test_arguments_and_results(target: Target) -> None:
    guest = build_guest(target, "bare/callees.c", "-O1", static=False)
    for call, printed in (("mix,-1,1.5,3,5000000000", "5000000003.5"),
                          ("negate,2", "-2 (0xfffffffffffffffe)"),
                          (r"after_comma,one\,two", '"two"'),
                          ('greet,"42"', "hello, 42"),
                          ("strlen,four", "4 (0x4)")):
        assert guestprof("run", "--call", call, guest).stdout == printed + "\n"
    guestprof("verify", "--min-right", 100, "--call", "fibonacci,10", guest)


def test_types_come_from_a_shared_debug_file() -> None:
    """dwz moves them there, as in Debian's debug packages."""
    for name in ("first", "second"):
        shutil.copy(build_guest(ARM, "bare/callees.c"), name)
    Path("root/usr/lib/debug").mkdir(parents=True)
    run("dwz", "-m", "root/usr/lib/debug/both", "-M", "/usr/lib/debug/both", "first", "second")
    result = guestprof("run", "-L", "root", "--call", "mix,-1,1.5,3,5000000000", "first")
    assert result.stdout == "5000000003.5\n"


def test_types_come_from_the_text_without_debug_information() -> None:
    guest = build_guest(ARM, "bare/callees.c", "-g0")
    result = guestprof("run", "--call", "mix,-1,1.5,3.0f,7ll", "--returns", "double", guest)
    assert result.stdout == "10.5\n"


@pytest.mark.parametrize("call, message", [
    ("nothing", "no function 'nothing'"), ("negate", "takes 1 argument, not 0"),
    ("negate,1.5", "argument 1"), ("greet,@missing", "missing: No such file")])
def test_a_bad_call_is_explained(call: str, message: str) -> None:
    guest = build_guest(ARM, "bare/callees.c")
    assert message in guestprof("run", "--call", call, guest, status=125).stderr


def test_limits_count_from_the_call() -> None:
    profile = record("--exact", "--max-instructions", 50000, "--call", "fibonacci,40",
                     build_guest(ARM, "bare/callees.c"), status=124)
    assert profile.json()["instructions"] == 50000
