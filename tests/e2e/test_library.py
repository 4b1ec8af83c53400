"""libguestprof as other programs get it: its public calls, its symbols and its headers."""

import re
from pathlib import Path

import pytest
from harness import GUESTPROF, ROOT, Target, build_guest, run

BUILT = GUESTPROF.parent


@pytest.mark.core
@pytest.mark.threads
def test_public_calls(target: Target) -> None:
    run(BUILT / "embedder", build_guest(target, "embedded.c"))


def defined_symbols(*arguments: str | Path) -> set[str]:
    lines = run("nm", "--defined-only", "--extern-only", *arguments).stdout.splitlines()
    return {line.split()[2] for line in lines if len(line.split()) == 3}


def test_the_shared_library_exports_the_header_and_nothing_else() -> None:
    header = run("cc", "-E", "-P", ROOT / "include/guestprof/guestprof.h").stdout
    declared = set(re.findall(r"^(?!typedef)\w[^;(\n]*\b(gp_\w+)\(", header, re.MULTILINE))
    assert "gp_machine_create" in declared
    assert defined_symbols("--dynamic", BUILT / "libguestprof.so") == declared


def test_the_static_library_keeps_to_its_prefix() -> None:
    symbols = defined_symbols(BUILT / "libguestprof.a")
    assert "gp_machine_create" in symbols
    assert {name for name in symbols if not name.startswith("gp_")} == set()


@pytest.mark.parametrize("language", ["c -std=c99", "c++ -std=c++11"])
@pytest.mark.parametrize("header", ["guestprof.h", "guest.h"])
def test_headers_stand_alone(header: str, language: str) -> None:
    run("cc", "-x", *language.split(), "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
        f"-I{ROOT}/include", "-", stdin=f"#include <guestprof/{header}>\n")
