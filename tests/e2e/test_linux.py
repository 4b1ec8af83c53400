"""System calls, threads, signals and processes. The host's kernel says what is right."""

from pathlib import Path

import pytest

from harness import NATIVE, Target, build_guest, guestprof, record, run

FAMILIES = ("files", "memory", "threads", "signals", "processes", "events")
EVERY_ABI = ("ia32", "arm", "thumb", "armel", "arm64", "mips", "mipsel")


def linux_guest(target: Target, name: str, static: bool = True) -> Path:
    return build_guest(target, f"linux/{name}.c", "-D_GNU_SOURCE", "-pthread", "-lm", "-latomic",
                       static=static)


def on_the_kernel(name: str) -> str:
    folder = Path("native")
    folder.mkdir()
    return run(linux_guest(NATIVE, name), cwd=folder).stdout


@pytest.mark.targets(*EVERY_ABI)
@pytest.mark.parametrize("family", FAMILIES)
def test_behaves_as_the_kernel(target: Target, family: str) -> None:
    result = guestprof("run", linux_guest(target, family))
    assert (result.stdout, result.stderr) == (on_the_kernel(family), "")
