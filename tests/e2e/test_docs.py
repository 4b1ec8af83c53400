"""Runs the commands that the docs, the samples' headers and --help show."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import (GUESTPROF, ROOT, build_guest, debian_root, guestprof, record, run,
                     target_named)
from harness.firmware import build_firmware
from harness.help import commands, examples

WALKTHROUGHS = ("tutorial.md", "ci.md")
# Lines that start otherwise are for make, and node is left to test_v8.py.
COMMAND = re.compile(r"^(?!.*/node )(?:build/)?((?:guestprof|[\w-]+-(?:gcc|objcopy)) .*)",
                     re.MULTILINE)


def blocks_of(page: Path) -> str:
    return "".join(re.findall(r"^```sh\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL))


def run_script(script: str) -> str:
    if "mips-linux-gnu-gcc" in script:
        target_named("mips").tool("gcc")  # these two skip the test where a release lacks them
    if "rdimon.specs" in script:
        build_firmware("cortex-m3", "bare/primes.c")
    environment = {"PATH": f"{GUESTPROF.parent}:{os.environ['PATH']}", "TMPDIR": str(Path.cwd()),
                   "MAKEFLAGS": ""}
    return run("sh", "-exc", script, env=environment).stdout


def follow(page: str) -> str:
    """Runs a page's `sh` blocks as one script, and gives all that they print."""
    return run_script("set +x; exec 2>&1\n" + blocks_of(ROOT / "docs" / page))


def test_tutorial() -> None:
    Path("samples").symlink_to(ROOT / "samples")
    printed = follow("tutorial.md")
    assert len(re.findall(r"\| exact \| inside main", printed)) >= 4
    assert "work(0x1, 2000) = 0xfdea9fd0" in printed
    assert re.search(r";main;work \d+", printed)
    assert re.search(r"frame pointers +wrong +work < main", printed)
    assert " 0 right " in printed and "(100.0000%)" in printed
    assert "+90,000" in printed and printed.count("status 1\n") == 2
    assert {path.name for path in Path().glob("*/*.html")} == {"profile.html", "parse.html"}


def test_ci() -> None:
    printed = follow("ci.md")
    assert printed.count("Passed") >= 3 and printed.count("status 1\n") == 1
    assert "main" in Path("summary.md").read_text()
    assert re.findall(r"\| (\w+) \| .* exact", printed) == ["arm64", "mips"]


def provide_files(script: str) -> None:
    """Makes the files that examples take for granted."""
    arm64 = target_named("arm64")
    program = build_guest(arm64, "documented.c")
    for name in ("program", "server", "benchmark", "test", "long-run"):
        shutil.copy(program, name)
    for name in ("input.txt", "typical-input.txt", "data.bin", "script.py"):
        Path(name).write_text("print(1)\n")
    profile = record("--deterministic", "--exact", "./benchmark").path.rename("old.gpf")
    for name in ("guestprof", "guestprof.1", "main", "branch", "run", "shard-1", "shard-2"):
        shutil.copy(profile, f"{name}.gpf")
    for folder, copy in (("samples", "samples"), ("include", "include"), ("samples/bare", ".")):
        shutil.copytree(ROOT / folder, copy, dirs_exist_ok=True)
    if "rootfs" in script:
        Path("rootfs").symlink_to(debian_root(arm64))
    if "firmware.hex" in script:
        shutil.copy(build_firmware("cortex-m3", "documented.c"), "firmware.elf")
        shutil.copy(build_firmware("cortex-m3", "bare/primes.c"), "primes.elf")
        shutil.copy(build_guest(arm64, "bare/checksum.c", "-shared", "-fPIC"), "libchecksum.so")
        run("arm-none-eabi-objcopy", "-O", "ihex", "firmware.elf", "firmware.hex")
        run(arm64.tool("objcopy"), "-O", "binary", "-j", ".text",
            build_guest(arm64, "bare/loop.S", "-c"), "loop.bin")
    shutil.copy(build_guest(arm64, "bare/checksum.c"), "checksum")


def run_examples(text: str) -> None:
    script = "\n".join(COMMAND.findall(text.replace("\\\n", "")))
    assert script
    # Sites are written for a check that fails.
    script = re.sub(r"(--write-sites[^#\n]*)", r"\1 || test $? = 1 ", script)
    provide_files(script)
    run_script(script)


PAGES = [str(page.relative_to(ROOT))
         for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
         if page.name not in WALKTHROUGHS and COMMAND.search(blocks_of(page))]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page(page: str) -> None:
    run_examples(blocks_of(ROOT / page))


def test_the_examples_in_the_samples() -> None:
    text = "".join(path.read_text() for path in sorted(ROOT.glob("samples/bare/*")))
    run_examples("".join(re.findall(r"^ \* {5,}(.*\n)", text, re.MULTILINE)))


@pytest.mark.parametrize("command", commands())
def test_the_examples_of_help(command: str) -> None:
    run_examples("\n".join(examples(guestprof(command, "--help").stdout)))


def test_links_lead_somewhere() -> None:
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            path = page.parent / name if name else page
            assert path.exists(), (page, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page, name)
    listed = re.findall(r"\]\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text())
    assert {page.name for page in ROOT.glob("docs/*.md")} == set(listed)
