"""The figures of docs/limits.md, as CPU time and peak memory of the whole process, on arm64."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import measure
from harness import BUILD, GUESTPROF, build_guest, debian_root, run, target_named
from harness.process import Argument

ARM64 = target_named("arm64")
# With these, ceph-authtool has 260 MB of DWARF in one C++ library, and python3 has its own.
DEBUG_PACKAGES = ("ceph-common", "librados2-dbg", "libc6-dbg", "python3.11-dbg")
SIZES: Sequence[tuple[str, Sequence[Argument], int]] = (
    ("sizes.c", ["frames"], 100_000),
    ("sizes.c", ["threads"], 1000),
    ("sizes.c", ["threads_in_turn"], 5000),
    ("sizes.c", ["coroutines"], 3000),
    ("sizes.c", ["mebibytes"], 100),
    ("sizes.c", ["mappings"], 5000),
    ("sizes.c", ["functions"], 5000),
    ("code_events.c", [], 1_000_000),
    ("truth/tangle.c", [24, 200], 5000),
)
SPLIT_ROUNDS_IN_A_BILLION = 8330


def cost(folder: Path, *arguments: Argument) -> str:
    result = measure([GUESTPROF, *map(str, arguments)], folder, cpu_time=True)
    return f"{result.seconds:7.2f} s {result.mebibytes:5.0f} MiB"


def print_growth(folder: Path, label: str, guest: Sequence[Argument], sizes: Sequence[int]) -> None:
    print(f"{label:32}", *(cost(folder, *command.split(), *guest, size)
                           for command in ("record", "record --exact") for size in sizes),
          flush=True)


def growth(folder: Path) -> None:
    print("On Unicorn: record at a size and at ten times that, then the same for record --exact.")
    for source, arguments, size in SIZES:
        print_growth(folder, " ".join(map(str, [Path(source).stem, *arguments, size])),
                     ["--engine=unicorn", build_guest(ARM64, source), *arguments],
                     [size, 10 * size])


def length(folder: Path) -> None:
    print("Translated: record of 1 and of 100 billion instructions, then record --exact.")
    guest = build_guest(ARM64, "split.c")
    cost(folder, "translate", guest, SPLIT_ROUNDS_IN_A_BILLION // 10)
    print_growth(folder, "split", [guest],
                 [SPLIT_ROUNDS_IN_A_BILLION, 100 * SPLIT_ROUNDS_IN_A_BILLION])


def commands(folder: Path) -> None:
    print("Each command on Unicorn, for hello.c and for ceph-authtool.")
    root = debian_root(ARM64, *DEBUG_PACKAGES)
    guests: dict[str, list[Argument]] = {
        "small": [build_guest(ARM64, "hello.c")],
        "large": ["-L", root, root / "usr/bin/ceph-authtool", "--gen-print-key"]}
    for command in ("run", "record", "record --exact -o {}", "trace --calls -o trace.txt",
                    "verify --every 100", "explain --at main"):
        print(f"{command:32}", *(cost(folder, *command.format(name).split(), "--engine=unicorn",
                                      *guest) for name, guest in guests.items()), flush=True)
    print(f"{'translate':32}", *(cost(folder, "translate", *guest) for guest in guests.values()))
    for command in ("report {0}", "report -o page.html {0}", "annotate main {0}", "diff {0} {0}",
                    "merge -o sum {0} {0}"):
        print(f"{command:32}", *(cost(folder, *command.format(name).split()) for name in guests))


def library(_: Path) -> None:
    root = debian_root(ARM64, *DEBUG_PACKAGES)
    for arguments in (["work", build_guest(ARM64, "split.c")],
                      ["Py_IsInitialized", root / "usr/bin/python3", root]):
        print(f"Microseconds, first and later, for {Path(str(arguments[1])).name}.")
        print(run(BUILD / "bench/library", *map(str, arguments)).stdout)


PARTS: dict[str, Callable[[Path], None]] = {
    part.__name__: part for part in (growth, length, commands, library)}


def main() -> None:
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(f"The parts are {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        with TemporaryDirectory() as folder:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main()
