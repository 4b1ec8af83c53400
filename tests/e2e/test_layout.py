"""The rules of docs/architecture.md on what each folder may know."""

import re

import pytest
from harness import ROOT

LAYERS = ["base", "arch", "loader", "emu", "profiler"]
SHARED = [layer for layer in LAYERS if layer != "arch"] + ["cli"]
COMMENTS_AND_STRINGS = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\])\'', re.DOTALL)
ISA = r"ia32|i386|x86|arm|arm64|aarch64|thumb|cortex|mips|mipsel"
# The host's built-ins, and DWARF's names that all targets use.
NOT_A_GUEST = re.compile(r"__builtin_|DW_|EM_X86_64")


def sources(folder: str) -> dict[str, str]:
    found = {str(path.relative_to(ROOT)): path.read_text()
             for path in (ROOT / folder).rglob("*.[ch]")}
    assert found
    return found


@pytest.mark.parametrize("layer", [*LAYERS, "cli"])
def test_includes_point_one_way(layer: str) -> None:
    allowed = LAYERS[:LAYERS.index(layer) + 1] if layer in LAYERS else [layer]
    for name, text in sources(layer).items():
        included = set(re.findall(r'^#include ["<]([^/\n]+)/', text, re.MULTILINE))
        assert included & {*LAYERS, "cli", "tests", "bench", ".."} <= set(allowed), name


@pytest.mark.parametrize("layer", SHARED)
def test_no_isa_is_named_outside_arch(layer: str) -> None:
    for name, text in sources(layer).items():
        assert not re.search(rf'#include "arch/\w+/|"({ISA})"', text), name
        words = set(re.findall(r"\w+", COMMENTS_AND_STRINGS.sub(" ", text)))
        # Timers are armed, so `arm` counts only after a prefix.
        named = {word for word in words if re.search(rf"(^(?!arm)|_)({ISA})(_|$)", word, re.I)}
        assert {word for word in named if not NOT_A_GUEST.match(word)} == set(), name
