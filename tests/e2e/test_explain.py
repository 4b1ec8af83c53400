"""`explain`, on a function whose frame is known from its source."""

import re
import shutil
from pathlib import Path

import pytest

from harness import Target, build_guest, guestprof, run, target_named

ARM64 = target_named("arm64")
KEPT = {"ia32": "esi", "arm": "r5", "arm64": "x19", "mips": "s1", "mipsel": "s1"}


def subject(target: Target) -> Path:
    return build_guest(target, ["truth/subject_caller.c", "truth/directives.S"],
                       "-fomit-frame-pointer", name="guest")


def offset_of(target: Target, guest: Path, label: str) -> int:
    thumb_bit = int(target.isa == "arm")
    symbols = {name: int(address, 16) & ~thumb_bit for address, name in re.findall(
        r"^(\w+) T (\w+)$", run(target.tool("nm"), guest).stdout, re.MULTILINE)}
    return symbols[label] - symbols["subject"]


@pytest.mark.core
def test_slots_are_labelled_where_the_source_puts_them(target: Target) -> None:
    guest = subject(target)
    offset = offset_of(target, guest, "deeper")
    text = guestprof("explain", "--at", f"subject+{offset}", guest).stdout
    assert text.startswith(f"Before subject+{offset:#x} (directives.S:")
    slots = {label: int(address, 16) for address, label in reversed(
        re.findall(r"(0x\w+) \| 0x\w+ \| (saved \w+|return address: \w+)", text))}
    sp = int(re.findall(r"sp.* -> (0x\w+)", text)[0], 16)
    assert slots[f"saved {KEPT[target.isa]}"] == sp + 16 + 8
    assert slots["return address: middle"] == sp + 16 + (32 if target.isa == "ia32" else 24)
    assert "from DWARF call frame information" in text
    assert re.search(r"true stack +subject < middle < main <", text)
    assert re.search(r"this walk +right +subject < middle < main <", text)
    assert re.search(r"frame pointers +(wrong|incomplete)", text)


def test_steps_build_the_frame_and_take_it_down(target: Target) -> None:
    text = guestprof("explain", "--at", "subject:2", "--step", subject(target)).stdout
    steps = text.split("Step by step")[1]
    pushed = 4 if target.isa == "ia32" else 0
    sizes = [int(size or 0) - pushed for size in re.findall(r"CFA = e?sp(?: \+ (\d+))?;", steps)]
    changes = [size for size, before in zip(sizes, [-1, *sizes]) if size != before]
    assert changes == [0, 32, 48, 32, 0]
    assert "this walk:" not in steps


def test_steps_pass_over_calls_and_can_be_limited() -> None:
    guest = subject(ARM64)
    listing = run(ARM64.tool("objdump"), "--disassemble=middle", guest).stdout
    for option, count in ("--step", len(re.findall(r"\n +\w+:\t", listing))), ("--step=3", 3):
        steps = guestprof("explain", "--at", "middle", option, guest).stdout.split("Step by")[1]
        assert re.findall(r"^  (\w+)\+0x", steps, re.MULTILINE) == ["middle"] * count
        assert "<subject>" in steps


def test_a_signal_frame_is_explained(target: Target) -> None:
    guest = build_guest(target, "truth/control.c", "-O0", static=False)
    text = guestprof("explain", "--at", "on_fault", guest, "signals").stdout
    assert re.search(r"this walk +right +on_fault < \S+ < touch < signals < main", text)


@pytest.mark.parametrize("options, complaint", [
    ([], "--at"),
    (["--at", "nowhere"], "no code called 'nowhere'"),
    (["--at", "abort"], "never got to abort"),
    (["--at", "subject:4"], "only 3 times"),
    (["--at", "subject", "--step=2001"], "at most 2000"),
    (["--at", "subject", "-o", "no/such/folder.html"], "no/such/folder.html"),
])
def test_bad_usage(options: list[str], complaint: str) -> None:
    assert complaint in guestprof("explain", *options, subject(ARM64), status=2).stderr


def test_the_page_steps_and_keeps_names_as_text() -> None:
    name = "<img src=x onerror=document.body.remove()>'\""
    shutil.copy(subject(ARM64), name)
    guestprof("explain", "--at", "subject", "--step", "-o", "page.html", f"./{name}")
    with open("page.html", "a") as page:
        page.write("<script>for (const key of ['ArrowDown', 'ArrowDown', 'ArrowRight', 'ArrowUp'])"
                   " document.dispatchEvent(new KeyboardEvent('keydown', {key}))</script>")
    shown = run("chromium", "--headless", "--no-sandbox", "--user-data-dir=browser",
                "--enable-logging=stderr", "--dump-dom", Path("page.html").absolute().as_uri())
    assert "CONSOLE" not in shown.stderr
    assert "<img" not in shown.stdout and "&lt;img src=x" in shown.stdout
    scenes = re.findall(r'<section class="scene"( hidden="")?>.*?<h3>#0 (\S+)', shown.stdout,
                        re.DOTALL)
    assert [label for hidden, label in scenes if not hidden] == ["subject+0x8"]
