"""The shadow stack, against stacks that the guests' sources state."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from harness import Target, build_guest, guestprof

ROUNDS = 5


def check_marks(guest: Path, *arguments: str) -> Counter[str]:
    """Compares the calls that are open at each mark() with its argument, and counts the marks."""
    guestprof("trace", "-o", "trace.json", "--calls", "--probe", "mark(str)->void", guest,
              *arguments)
    open_calls: dict[int, list[str]] = defaultdict(list)
    marks: Counter[str] = Counter()
    for event in json.loads(Path("trace.json").read_text())["traceEvents"]:
        stack = open_calls[event["tid"]]
        if event["ph"] == "B":
            stack.append(event["name"])
        elif event["ph"] == "E":
            assert stack.pop() == event["name"]
        elif event["ph"] == "i":
            stated = event["args"]["arguments"].strip('"')
            pattern = stated.replace("*;", "(.*;)?") + ";mark"
            # Newer versions of glibc call a context's function, where older ones jump to it.
            start = stack.index("main") if "main" in stack else \
                stack[0].startswith(("__startcontext", "libc.so.6+"))
            assert re.fullmatch(pattern, ";".join(stack[start:])), (stated, stack)
            marks[stated] += 1
    assert not any(open_calls.values())
    return marks


@pytest.mark.parametrize("flags, static", [
    pytest.param(("-O2", "-DTAIL_CALLS"), True, marks=pytest.mark.core, id="O2"),
    pytest.param(("-O0",), False, id="O0-dynamic"),
])
def test_c(target: Target, flags: tuple[str, ...], static: bool) -> None:
    if target.isa.startswith("mips") and "-DTAIL_CALLS" in flags:
        flags += ("-mno-abicalls", "-fno-pic")
    marks = check_marks(build_guest(target, "truth/control.c", *flags, static=static))
    assert marks["main;tails;leaf"] + marks["main;tails;*;leaf"] == 2 * ROUNDS
    assert marks["main;jumps"] == ROUNDS
    assert marks["main;nested_jumps;protect"] == 1
    assert marks["main;frames;choose"] == 2 * ROUNDS
    assert marks["main;signals;*;on_signal"] == 2 * ROUNDS
    assert marks["main;signals;touch;on_fault"] == ROUNDS
    assert marks["ping;pass"] == marks["pong"] == ROUNDS
    assert marks["main;coroutines;pass"] == ROUNDS + 1
    assert marks["*;worker"] == 2 * ROUNDS
    assert marks["main;give_up;finish"] == 1


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.slow)])
def test_exceptions(target: Target, compiler: str) -> None:
    guest = build_guest(target, "truth/exceptions.cc", compiler=compiler)
    marks = check_marks(guest)
    names = {stack.replace(".cold", "") for stack in marks}
    assert len(names) == 5 and set(marks.values()) == {3}
