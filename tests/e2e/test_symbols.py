"""Names and inlined calls, wherever the debug information is kept."""

import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import Folded, Target, build_guest, record, run

INLINED = ("main", "outer::Box<int>::method", "outer::Box<int>::between_[i]",
           "outer::Box<int>::innermost_[i]")
ZSTD = "-Wl,--compress-debug-sections=zstd"


def profile(*guest: str | Path) -> Folded:
    return record("--period", 50, *guest).folded()


def names_guest(target: Target, *flags: str, compiler: str = "gcc") -> Path:
    guest = build_guest(target, "stacks/names.cc", *flags, compiler=compiler)
    return Path(shutil.copy(guest, ".")).absolute()


def split(target: Target, guest: Path, debug_file: Path) -> None:
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run(target.tool("objcopy"), "--only-keep-debug", "--compress-debug-sections", guest, debug_file)
    run(target.tool("strip"), guest)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_names_are_demangled_and_inlined_calls_shown(target: Target, compiler: str) -> None:
    folded = profile(names_guest(target, compiler=compiler))
    assert folded.ending_in(*INLINED) > 0
    for name in ("core::fmt::write", "mycrate::foo::bar", "public_name"):
        assert folded.ending_in("main", name) > 0


@pytest.mark.targets("arm64", "mips")
@pytest.mark.parametrize("flag", ["-gz=zlib", "-gz=zlib-gnu", ZSTD, "-gdwarf-4",
                                  "-Wl,--gc-sections"])
def test_forms_of_debug_information(target: Target, flag: str) -> None:
    assert profile(names_guest(target, "-ffunction-sections", flag)).ending_in(*INLINED) > 0


@pytest.mark.core
@pytest.mark.targets("arm64", "mips")
@pytest.mark.parametrize("flag", ["-gz=zlib", ZSTD])
def test_compressed_unwind_tables(target: Target, flag: str) -> None:
    guest = build_guest(target, "split.c", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables",
                        flag)
    assert profile("--walker", "cfi", guest, "10").ending_in("main", "parse", "work") > 0


@pytest.mark.core
@pytest.mark.targets("thumb", "mips")
@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_link(target: Target, folder: str, build_id: str) -> None:
    guest = names_guest(target, f"-Wl,--build-id={build_id}")
    debug_file = Path(folder, "names.debug")
    split(target, guest, debug_file)
    run(target.tool("objcopy"), f"--add-gnu-debuglink={debug_file}", guest)
    assert profile(guest).ending_in(*INLINED) > 0

    # Another build's names would be wrong ones.
    other = build_guest(target, "stacks/names.cc", "-O1", f"-Wl,--build-id={build_id}")
    shutil.copy(other, debug_file)
    assert profile(guest).through("main") == 0


@pytest.mark.targets("ia32", "thumb")
def test_build_id_under_the_sysroot(target: Target) -> None:
    guest = names_guest(target, "-Wl,--build-id")
    note = re.search(r"Build ID: (\w\w)(\w+)", run(target.tool("readelf"), "-n", guest).stdout)
    assert note
    split(target, guest, Path("root/usr/lib/debug/.build-id", note[1], note[2] + ".debug"))
    assert profile(guest).through("main") == 0
    assert profile("--sysroot", "root", guest).ending_in(*INLINED) > 0


@pytest.mark.targets("ia32", "thumb", "mipsel")
def test_file_without_section_headers(target: Target) -> None:
    built = build_guest(target, ["stacks/caller.c", "stacks/library.c"], "-rdynamic", static=False)
    image = bytearray(built.read_bytes())
    struct.pack_into("<I", image, 32, 0)  # e_shoff
    struct.pack_into("<HH", image, 48, 0, 0)  # e_shnum and e_shstrndx
    Path("bare").write_bytes(image)
    folded = record("--period", 1, "./bare").folded()
    assert folded.through("main", "relay") > 0 and folded.truncated == 0
