"""Flat binaries, Intel HEX, S-records and nm's listings."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import Target, build_guest, guestprof, record, run
from harness.targets import ARM64

BASE = 0x10000
INSTRUCTIONS = 2 + 3 * 1000 + 3  # see the source
RESULT = {"ia32": "eax", "arm": "r0", "arm64": "x0", "mips": "v0", "mipsel": "v0"}
BAD_FILE, BAD_USAGE = 126, 125


def make_loop(target: Target, kind: str = "binary") -> Path:
    """Writes the image, and its names to names.txt."""
    elf = build_guest(target, "bare/loop.S", "-nostdlib", f"-Wl,-e,sum,-Ttext={BASE:#x}")
    run(target.tool("objcopy"), "-O", kind, "-j", ".text", elf, "loop")
    Path("names.txt").write_text(run(target.tool("nm"), elf).stdout)
    return elf


@pytest.mark.core
def test_a_loop_takes_the_count_of_its_source(target: Target) -> None:
    make_loop(target)
    raw = ["--raw", target.name, "--base", str(BASE), "--symbols", "names.txt"]
    profile = record("--exact", *raw, "--show", RESULT[target.isa], "loop")
    assert " = 500500 " in profile.result.stdout
    assert profile.json()["instructions"] == INSTRUCTIONS
    assert profile.functions()["again"]["self"] == 3000
    sampled = record("--period", 1, *raw, "loop").folded()
    assert (sampled.total, sampled.truncated) == (INSTRUCTIONS, 0)
    guestprof("verify", "--min-right", 100, *raw, "loop")


def test_a_loop_without_end_is_stopped_with_its_profile(target: Target) -> None:
    """Entered at `again`, it counts down from 0."""
    make_loop(target)
    [again] = re.findall(r"(\w+) t again", Path("names.txt").read_text())
    raw = ["--raw", target.name, "--base", str(BASE), "--symbols", "names.txt", "--entry",
           f"0x{again}", "loop"]
    for stop, status in ("--until=again:1001", 0), ("--max-instructions=3000", 124):
        assert record("--exact", stop, *raw, status=status).folded().stacks == {("again",): 3000}


def test_registers_and_entry_come_from_options(tmp_path: Path) -> None:
    elf = make_loop(ARM64)
    options = ["--base", str(BASE), "--symbols", str(elf), "--entry", str(BASE + 8), "--register",
               "x1=3000000", "--register", "x0=-1", "--show", "x0", "loop"]
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    for command in ("translate", "run"):
        assert f"x0 = {sum(range(3000001)) - 1} " in guestprof(command, *options, env=cache).stdout


SAVED: dict[str, Callable[[str], bytes]] = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "unended": lambda text: text.rstrip().encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("kind", ["ihex", "srec"])
def test_text_files_load_however_they_were_saved(kind: str) -> None:
    make_loop(ARM64, kind)
    records, names = Path("loop").read_text(), Path("names.txt").read_text()
    for index, save in enumerate(SAVED.values()):
        Path("loop").write_bytes(save(records.lower() if index % 2 else records))
        Path("names.txt").write_bytes(save(names.replace("0001000c", "0001000C")))
        profile = record("--exact", "--raw", "arm64", "--symbols", "names.txt", "loop")
        assert profile.functions()["again"]["self"] == 3000


@pytest.mark.parametrize("kind", ["ihex", "srec"])
def test_damage_names_its_line(kind: str) -> None:
    make_loop(ARM64, kind)
    lines = Path("loop").read_text().splitlines()
    changed = lines[2][:14] + ("1" if lines[2][14] == "0" else "0") + lines[2][15:]
    for third, message in (([changed], "line 3: bad checksum"),
                           ([lines[2], lines[1]], "line 4: its data at 0x10000 overlaps"),
                           ([lines[2][:-2]], "line 3: the record is not as long")):
        Path("loop").write_text("\n".join([*lines[:2], *third, *lines[3:]]))
        assert message in guestprof("run", "--raw", "arm64", "loop", status=BAD_FILE).stderr


def test_empty_files_are_refused() -> None:
    make_loop(ARM64, "ihex")
    Path("empty").touch()
    assert "it is empty" in guestprof("run", "--raw", "arm64", "empty", status=BAD_FILE).stderr
    assert "names no code" in guestprof("run", "--raw", "arm64", "--symbols", "empty", "loop",
                                        status=BAD_FILE).stderr


@pytest.mark.parametrize("options, message", [
    (["--raw", "arm64"], "--base"), (["--base", "0"], "--raw TARGET"),
    (["--raw", "z80", "--base", "0"], "cortex-m4"),
    (["--raw", "arm", "--base", "0xffffffff"], "outside"),
    (["--raw", "arm64", "--base", "0", "--entry", "0x100000"], "no code at the entry"),
    (["--raw", "arm64", "--base", "0", "--register", "r0=1"], "no general register"),
    (["--raw", "arm64", "--base", "0", "--console", "0x100"], "its page of 4 KiB has memory"),
    (["--raw", "arm64", "--cpu", "cortex-m3", "--base", "0"], "does not run")])
def test_bad_options_are_explained(options: list[str], message: str) -> None:
    Path("code").write_bytes(bytes(16))
    assert message in guestprof("run", *options, "code", status=BAD_USAGE).stderr
