"""`trace` and `--until`."""

import json
import re
from pathlib import Path

import pytest

from harness import ALL_TARGETS, Target, build_guest, guestprof, qemu, run, target_named
from harness.no_libc import FIBONACCI_CALLS, no_libc

ARM64 = target_named("arm64")

PROBES = {
    "integers(int, long long, unsigned, i64, short e, char, d, d, d, lld)":
        "integers(-1, 1099511627776, 4000000000, -1099511627776, -5, 'x', 7, 8, 9, 10) = "
        f"{4000000000 + ord('x') + 28 - 2**32}",
    "wide(i64) -> i64": "wide(5000000000) = -15000000000",
    "reals(float, double, float, int, double)->double":
        "reals(0.5, 0.1, 2.25, 3, -1e+100) = -1e+100",
    "many(f,f,f,f,f,f,f,float,f,float,int)->float":
        "many(1, 2, 3, 4, 5, 6, 7, 8.5, 9, 10.25, 11) = 66.75",
    "after_integer(int, double)->double": "after_integer(3, 1.5) = 4.5",
    "variadic(int, ..., double, double)->double": "variadic(2, 0.25, 4) = 4.25",
    "strings(const char *text, str)->str":
        r'strings("a\"b\n\x1b[0m", NULL) = "\"b\n\x1b[0m"',
    "strlen(str)->size_t": 'strlen("measure me") = 10',
    "forward(hex)": "forward(0x1)",
}


def events(*arguments: str | Path | int) -> list[str]:
    """A text trace's lines, without their counts, threads and lengths."""
    guestprof("trace", "-o", "trace.txt", *arguments)
    lines = Path("trace.txt").read_text().splitlines()[1:]
    return [re.sub(r"  \d+ instructions?", "", line[21:]) for line in lines]


@pytest.mark.core
@pytest.mark.targets(*ALL_TARGETS)
def test_probes_read_each_kind_of_argument(target: Target) -> None:
    guest = build_guest(target, "truth/arguments.c", static=False)
    options = [f"--probe={probe}" for probe in PROBES]
    lines = events(*options, guest)
    assert set(PROBES.values()) - {"forward(0x1)"} <= set(lines)
    assert 'strings("xy", 0x10 (unreadable)) = "y"' in lines
    assert "forward(0x1)" in lines and "forward = -6" in lines
    assert guestprof("trace", *options, guest).stdout == qemu(target, guest).stdout


def test_tracing_is_invisible(target: Target) -> None:
    guest = build_guest(target, "truth/arguments.c")
    listing = run(target.tool("objdump"), "-d", "--disassemble=reals", guest).stdout
    start, second = (int(address, 16) for address in re.findall(r"\n +(\w+):\t", listing)[:2])
    counted = "--deterministic", guest
    plain = guestprof("run", *counted)
    traced = guestprof("trace", "-o", "trace.txt", "--calls", f"--probe=reals+{second - start}",
                       *(f"--probe={probe}" for probe in PROBES), *counted)
    assert traced.stdout == plain.stdout
    text = Path("trace.txt").read_text()
    total = int(text.splitlines()[-1].split()[0])
    guestprof("run", "--deterministic", "--max-instructions", total - 1, guest, status=124)
    guestprof("run", "--deterministic", "--max-instructions", total + 1, guest)
    entry, inside = (int(re.findall(rf"(\d+) +1 +{name}\(", text)[0])
                     for name in ("reals", r"reals\+\d+"))
    assert inside == entry + 1


def test_filters(target: Target) -> None:
    guest = no_libc(target)
    assert events("--depth", 2, guest) == [
        "start() {", "  hot()", "  fibonacci()", "  mark()", "} start [unfinished]"]
    assert events("--hide", "fib*", "--hide", "awkward", guest) == [
        "start() {", "  hot()", "  mark()", "} start [unfinished]"]
    assert events("--function", "fibonacci", "--depth", 2, guest) == [
        "fibonacci() {", "  fibonacci()", "  fibonacci()", "} fibonacci"]


def test_tail_calls_and_longjmp_are_marked() -> None:
    guest = build_guest(ARM64, "truth/control.c", "-O2", "-DTAIL_CALLS")
    assert events("--function", "left", "--hide", "mark", guest, "tails")[:2] == [
        "left() [tail call]", "leaf()"]
    assert events("--function", "descend", "--depth", 1, guest, "jumps") == [
        "descend() [unwound]"] * 5


def test_chrome_events_are_timed_in_instructions() -> None:
    guestprof("trace", "-o", "calls.json", no_libc(ARM64))
    trace = json.loads(Path("calls.json").read_text())["traceEvents"]
    assert [event["ph"] for event in trace if event["name"] == "fibonacci"].count("B") == (
        FIBONACCI_CALLS)
    times = [event["ts"] for event in trace]
    assert times == sorted(times)
    begin, end = (event["ts"] for event in trace if event["name"] == "mark")
    assert round((end - begin) * 1000) == 1  # a lone `ret`


def test_transitions(target: Target) -> None:
    guest = build_guest(target, "truth/reporter.c", "-fasynchronous-unwind-tables")
    lines = [line.split(" < __libc")[0] for line in events("--transitions", guest)]
    assert lines == ["state guest -> gc  in collect < main",
                     'object 0x10: small at 0x20 -> dou"ble\\n at 0x30  in collect < main',
                     "state gc -> guest  in collect < main"]


def test_each_process_has_a_whole_trace() -> None:
    guest = build_guest(ARM64, "truth/reporter.c", "-fasynchronous-unwind-tables")
    guestprof("trace", "-o", "t.json", guest, "", "fork")
    called = []
    for path in (Path("t.json"), *Path().glob("t.*.json")):
        trace = json.loads(path.read_text())["traceEvents"]
        phases = [event["ph"] for event in trace]
        assert phases.count("B") == phases.count("E")
        called.append({"main", "collect"} & {event["name"] for event in trace})
    assert called == [{"main"}, {"main", "collect"}]


@pytest.mark.parametrize("option, complaint", [
    ("--probe=main(int", "lacks a ')'"),
    ("--probe=main(long double)", "'long double' is not a type"),
    ("--probe=main(int,,int)", "'' is not a type"),
    ("--probe=(int)", "cannot be empty"),
    ("--probe=nowhere", "no code called 'nowhere'"),
    ("--probe=hot+100000", "no code called 'hot+100000'"),
    ("--output=no/such/folder", "no/such/folder"),
    ("--output=/dev/full", "No space left"),
    ("--until=nowhere", "no code called 'nowhere'"),
    ("--until=hot:0", "--until"),
])
def test_bad_usage(option: str, complaint: str) -> None:
    assert complaint in guestprof("trace", option, no_libc(ARM64), status=125).stderr


@pytest.mark.core
def test_until_stops_before_the_nth_entry(target: Target) -> None:
    guest = no_libc(target)
    lines = events("--until", "awkward:3", guest)
    assert lines[2:5] == ["    awkward()"] * 2 + ["    awkward() [unfinished]"]
    assert "  0 instructions [unfinished]" in Path("trace.txt").read_text()
    result = guestprof("run", "--until", f"fibonacci:{FIBONACCI_CALLS + 1}", guest)
    assert f"entered {FIBONACCI_CALLS} times" in result.stderr


def test_until_keeps_the_guest_from_going_on(target: Target) -> None:
    guest = build_guest(target, "truth/arguments.c", static=False)
    assert guestprof("run", "--until", "printf", guest).stdout == ""
