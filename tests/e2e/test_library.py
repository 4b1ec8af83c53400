"""libguestprof as other programs get it: its public calls, its symbols and its installed form."""

import os
import re
import shlex
from pathlib import Path

import pytest
from harness import FIVE_TARGETS, GUESTPROF, ROOT, Target, build_guest, parse_folded, run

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


def test_the_command_line_includes_nothing_private() -> None:
    for path in (ROOT / "cli").iterdir():
        assert set(re.findall(r'#include "(\w+)/', path.read_text())) <= {"cli"}, path


@pytest.mark.parametrize("language", ["c -std=c99", "c++ -std=c++11"])
@pytest.mark.parametrize("header", ["guestprof.h", "guest.h"])
def test_headers_stand_alone(header: str, language: str) -> None:
    run("cc", "-x", *language.split(), "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only",
        f"-I{ROOT}/include", "-", stdin=f"#include <guestprof/{header}>\n")


def test_the_examples_build_against_the_installed_library() -> None:
    prefix = Path.cwd() / "prefix"
    run("make", "-s", "-C", ROOT, "--old-file=all", f"--old-file={BUILT}/flags", "install",
        f"PREFIX={prefix}", f"BUILD={os.path.relpath(BUILT, ROOT)}")
    found = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}

    def build(name: str, *options: str) -> str:
        flags = shlex.split(
            run("pkg-config", "--cflags", "--libs", *options, "guestprof", env=found).stdout)
        if options:
            flags[flags.index("-lguestprof")] = "-l:libguestprof.a"
        run("cc", "-Wall", "-Werror", ROOT / f"examples/{name}.c", *flags, "-o", name)
        assert str(ROOT / ".deps") not in run("ldd", name, env=found).stdout
        return f"./{name}"

    # outer has six instructions; inner has two that run 10,000 times, and its return.
    for options in ((), ("--static",)):
        stacks = parse_folded(run(build("attach", *options), env=found).stdout).stacks
        assert stacks == {("outer",): 6, ("outer", "inner"): 20001}

    guest = build_guest(FIVE_TARGETS[0], "split.c")
    assert re.search(r"9\d\.\d+%.* work", run(build("embed"), guest, 50, env=found).stdout)
    assert run(prefix / "bin/guestprof", "--version").stdout == run(GUESTPROF, "--version").stdout
