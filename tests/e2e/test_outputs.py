"""The files that commands write beside a guest's run."""

import shutil
from pathlib import Path

import pytest
from harness import build_guest, guestprof, record, run, target_named

WRITERS = {
    "trace -o": 125,
    "translate --print-c main -o": 125,
    "verify --json": 2,
    "explain --at main -o": 2,
}


@pytest.fixture(autouse=True)
def program(private_folders: None) -> None:
    shutil.copy(build_guest(target_named("arm64"), "hello.c"), "program")


@pytest.mark.parametrize("writer", WRITERS)
def test_what_would_be_lost_is_refused_before_the_run(writer: str) -> None:
    profile = record("program").path
    before = {path: path.read_bytes() for path in (Path("program"), profile)}
    for path, cause in (("./program", "the program itself"), (str(profile), "is a profile"),
                        ("absent/file", "No such file")):
        result = guestprof(*writer.split(), path, "program", status=WRITERS[writer])
        assert cause in result.stderr and result.stdout == ""
    assert before == {path: path.read_bytes() for path in before}


def test_a_profile_does_not_replace_its_program() -> None:
    assert "itself" in guestprof("record", "-o", "./program", "program", status=125).stderr


def test_translated_c_stays_apart_from_what_the_guest_prints() -> None:
    result = guestprof("translate", "--print-c", "main", "-o", "main.c", "program")
    assert result.stdout == "Hello, world\n"
    run("gcc", "main.c", "-fsyntax-only", "-march=x86-64-v3", "-w")
    assert "ENTRY(at_" in Path("main.c").read_text()
