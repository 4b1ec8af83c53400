"""`verify`: that it passes what is right, and fails at the very instruction that is not."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import TARGETS, Target, build_guest, guestprof, run, target_named
from harness.matrix import Cell, Verdict, verify

CALLS = 3  # of `subject`
ARM64 = target_named("arm64")


def subject(target: Target, *mistakes: str) -> Path:
    return build_guest(target, ["truth/subject_caller.c", "truth/directives.S"],
                       "-fomit-frame-pointer", *(f"-D{mistake}" for mistake in mistakes),
                       name="guest")


def instructions(target: Target, guest: Path, first: str, end: str) -> set[int]:
    """The addresses that objdump shows from one label up to another."""
    listing = run(target.tool("objdump"), "-d", "--no-show-raw-insn", guest).stdout
    part = listing.split(f"<{first}>:\n")[1].split(f"<{end}>:\n")[0]
    return {int(address, 16) for address in re.findall(r"^ +([0-9a-f]+):\t", part, re.MULTILINE)}


def check_subject(guest: Path, *options: str | Path, status: int) -> Verdict:
    return verify("--walker", "cfi", "--only", "subject", *options, guest, status=status)


@pytest.mark.core
def test_right_directives_pass(target: Target) -> None:
    guest = subject(target)
    verdict = check_subject(guest, status=0)
    before_last_label = instructions(target, guest, "subject", "restored")
    after = 3 if target.isa.startswith("mips") else 2
    checked = CALLS * (len(before_last_label) + after)
    assert (verdict.json["checked"], verdict.json["right"], verdict.sites) == (checked, checked, [])
    assert "100.0000%" in verdict.text


@pytest.mark.parametrize("mistake, first, end", [
    pytest.param("FORGET_ADJUST", "deeper", "back", marks=pytest.mark.core),
    ("WRONG_SLOT", "saved", "restored"),
])
def test_wrong_directive_is_caught(target: Target, mistake: str, first: str, end: str) -> None:
    guest = subject(target, mistake)
    verdict = check_subject(guest, status=1)
    assert {site["address"] for site in verdict.sites} == instructions(target, guest, first, end)
    assert verdict.json["checked"] - verdict.json["right"] == CALLS * len(verdict.sites)
    for site in verdict.sites:
        assert (site["function"], site["module"], site["walker"]) == ("subject", "guest", "cfi")
        assert site["file"].endswith("directives.S") and site["line"] and site["instruction"]
        assert [frame.split("+")[0] for frame in site["expected"][:3]] == [
            "subject", "middle", "main"]
        assert site["site"] in verdict.text and site["rule"] in verdict.text
        if mistake == "WRONG_SLOT":
            assert site["registers"] in (["esi"], ["r5"], ["x19"], ["s1"])


def test_register_that_is_not_declared_saved(target: Target) -> None:
    guest = subject(target, "FORGET_SAVE")
    caught = {site["address"] for site in check_subject(guest, status=1).sites}
    changed = sorted(instructions(target, guest, "changed", "restored"))
    # Each `not` in turn puts the caller's value back in the register, or spoils it again.
    assert caught == set(changed) - {changed[2]}


def test_frame_pointers_miss_the_caller_of_frameless_code(target: Target) -> None:
    guest = subject(target)
    verdict = verify("--walker", "fp", "--only", "middle", "--min-right", 100, guest, status=1)
    assert {site["function"] for site in verdict.sites} == {"middle"}
    # Once `subject` has returned, no link register can stand in for the missing frame record.
    listing = run(target.tool("objdump"), "--disassemble=middle", guest).stdout
    after_call = re.findall(r"\n +(\w+):\t", listing.split("<subject>")[-1])
    assert int(after_call[1], 16) in {site["address"] for site in verdict.sites}


@pytest.mark.targets("arm", "thumb")
def test_flags_decide_between_conditional_instructions(target: Target) -> None:
    guest = build_guest(target, "stacks/arm_conditions.S")
    verify("--only", "leaves_early", "--min-right", 100, guest, status=0)


def test_every_and_module() -> None:
    guest = subject(ARM64)
    whole = verify("--deterministic", guest).json["checked"]
    assert verify("--deterministic", "--only", "guest", guest).json["checked"] == whole
    assert verify("--deterministic", "--every", 7, guest).json["checked"] == whole // 7
    assert verify("--max-instructions", 1000, guest).json["checked"] == 1000


def test_min_right_decides_instead() -> None:
    guest = subject(ARM64, "FORGET_ADJUST")
    percent = check_subject(guest, status=1).percent_right
    check_subject(guest, "--min-right", f"{percent - 0.01}%", status=0)
    check_subject(guest, "--min-right", f"{percent + 0.01}", status=1)


def test_accepted_sites_fail_no_more() -> None:
    known = subject(ARM64, "FORGET_ADJUST")
    check_subject(known, "--write-sites", "known.txt", status=1)
    verdict = check_subject(known, "--accept", "known.txt", status=0)
    assert verdict.json["accepted"] == CALLS * len(verdict.sites) > 0
    worse = check_subject(subject(ARM64, "FORGET_ADJUST", "WRONG_SLOT"), "--accept", "known.txt",
                          status=1)
    assert {site["accepted"] for site in worse.sites} == {True, False}

    Path("known.txt").write_bytes(b"\xef\xbb\xbf  subject # by name\r\n\r\n")
    check_subject(known, "--accept", "known.txt", status=0)


def test_junit_keeps_names_as_text() -> None:
    name = "<a href='&'>\x1b\"é"
    shutil.copy(subject(ARM64, "WRONG_SLOT"), name)
    verdict = check_subject(Path(name), "--junit", "report.xml", status=1)
    suite = ElementTree.parse("report.xml").getroot()[0]
    cases = [case for case in suite if case.find("failure") is not None]
    assert len(cases) == int(suite.attrib["failures"]) == len(verdict.sites) + 1
    assert cases[1].attrib == {"classname": name.replace("\x1b", "\\x1b"),
                               "name": verdict.sites[0]["site"]}
    assert "\x1b" not in verdict.text


@pytest.mark.parametrize("options, complaint", [
    (["--only", "nowhere"], "no function or module called 'nowhere'"),
    (["--only", "abort"], "nothing was checked"),
    (["--accept", "missing.txt"], "missing.txt"),
    (["--json", "no/such/folder.json"], "no/such/folder.json"),
    (["--min-right", "101"], "--min-right"),
    (["--every", "0"], "--every"),
])
def test_bad_usage(options: list[str], complaint: str) -> None:
    assert complaint in guestprof("verify", *options, subject(ARM64), status=2).stderr


@pytest.mark.parametrize("mistake, counts", [("", (0, 0)), ("short", (1, 0)), ("skip", (0, 1))])
def test_guests_own_backtrace(target: Target, mistake: str, counts: tuple[int, int]) -> None:
    guest = build_guest(target, "truth/reporter.c", "-fasynchronous-unwind-tables")
    verdict = verify("--only", "mark", guest, mistake)
    if target.isa == "arm" and not mistake:
        counts = 1, 0  # glibc's backtrace() leaves out _start, which has no table
    assert verdict.json["backtraces"] == 1
    assert (verdict.json["incomplete"], verdict.json["wrong"]) == counts
    assert [site["walker"] for site in verdict.sites] == ["guest"] * sum(counts)


def test_a_forked_process_counts() -> None:
    guest = build_guest(ARM64, "truth/reporter.c", "-fasynchronous-unwind-tables")
    result = guestprof("verify", "--only", "mark", "--json", "v.json", guest, "skip", "fork",
                       status=1)
    assert "forked processes" in result.stderr
    assert len(list(Path().glob("v.*.json"))) == 1


def slice_of_the_matrix() -> list[Cell]:
    """Two cells for each target, which between them have each choice. `make accuracy` runs all."""
    return [cell for index, target in enumerate(TARGETS) for cell in (
        Cell(target, "gcc", ("O2", "Os", "O0")[index % 3], tables=index % 2 == 0),
        Cell(target, "clang", ("Os", "O2")[index % 2], frame_pointers=index % 3 != 1,
             tables=index % 2 == 1, language="cc" if index % 3 == 0 else "c"))]


@pytest.mark.parametrize("cell", slice_of_the_matrix(), ids=str)
def test_auto_meets_its_goals(cell: Cell) -> None:
    verdict = verify("--deterministic", cell.build())
    assert not cell.shortfalls(verdict), verdict.text
