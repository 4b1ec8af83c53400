"""Runs the commands of the pages that readers follow from top to bottom."""

import os
import re
from pathlib import Path

from harness import GUESTPROF, ROOT, run


def follow(page: str) -> str:
    """Runs a page's `sh` blocks as one script, and gives all that they print."""
    blocks = re.findall(r"^```sh\n(.*?)^```$", (ROOT / "docs" / page).read_text(),
                        re.MULTILINE | re.DOTALL)
    environment = {"PATH": f"{GUESTPROF.parent}:{os.environ['PATH']}", "TMPDIR": str(Path.cwd()),
                   "MAKEFLAGS": ""}
    return run("sh", "-ec", "exec 2>&1\n" + "".join(blocks), env=environment).stdout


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
