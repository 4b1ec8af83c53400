"""scripts/setup, on a list of packages made for the test."""

import shutil
from pathlib import Path

import pytest

from harness import ROOT, run

PACKAGES = """\
# GROUP PACKAGE PROOF

build no-such-library no/such/header.h
build no-such-tool no-such-command
build library-from-elsewhere stdio.h
build tool-from-elsewhere sh
fine bash
build no-such-package-any-more?
other no-such-extra
fine bash >=4.4
future bash >=100
absent no-such-compiler >=16
"""


@pytest.fixture
def setup(tmp_path: Path) -> Path:
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/packages.txt").write_text(PACKAGES)
    return Path(shutil.copy(ROOT / "scripts/setup", tmp_path / "scripts"))


def test_what_is_missing_gets_the_command_that_installs_it(setup: Path) -> None:
    command = run(setup, "check", "build", status=1).stderr.splitlines()[-1]
    assert command.endswith(
        "apt-get install -y --no-install-recommends no-such-library no-such-tool")


def test_a_tool_that_is_old_or_absent_is_named(setup: Path) -> None:
    assert "needs bash 100 or later" in run(setup, "install", "future", status=1).stderr
    assert run(setup, "check", "absent", status=1).stderr == (
        "This needs no-such-compiler 16 or later, and the path has none.\n")


def test_only_the_groups_asked_for_count(setup: Path) -> None:
    assert run(setup, "check", "fine", env={"UNICORN": "system"}).stderr == ""
