"""The ways of running a workload, one a column of the table."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import GUESTPROF, Target
from workloads import Guest

Command = list[str | Path]


@dataclass(frozen=True)
class Column:
    name: str
    command: Callable[[Target, Guest], Command]
    native: bool = False  # runs the host's build of the workload
    warm: Callable[[Target, Guest], Command] | None = None  # fills the cache, else left empty
    against: str | None = None  # a second column to compare with, beside the reference
    usual: bool = True  # runs unless columns are chosen


def emulated(guest: Guest) -> Command:
    return ["-L", guest.sysroot, *guest.command] if guest.sysroot else guest.command


def on_host(guest: Guest) -> Command:
    if not guest.sysroot:
        return guest.command
    # With the libraries it was unpacked with, which the host need not have.
    folders = [guest.sysroot / parent / "x86_64-linux-gnu" for parent in ("lib", "usr/lib")]
    loader = next(guest.sysroot.glob("**/x86_64-linux-gnu/ld-linux-x86-64.so.2"))
    return [loader, "--library-path", ":".join(map(str, folders)), *guest.command]


def ours(*words: str) -> Callable[[Target, Guest], Command]:
    return lambda _, guest: [GUESTPROF, *words, *emulated(guest)]


UNICORN = ("--engine", "unicorn")
REFERENCE = Column("qemu", lambda target, guest: [target.qemu, *emulated(guest)])

COLUMNS = (
    REFERENCE,
    Column("native", lambda _, guest: on_host(guest), native=True),
    Column("run", ours("run", *UNICORN)),
    Column("record", ours("record", *UNICORN), against="run"),
    Column("exact", ours("record", "--exact", *UNICORN), against="record", usual=False),
    Column("cold", ours("record"), against="record"),
    Column("warm", ours("record"), warm=ours("translate", "--sampled-only")),
    Column("warm-exact", ours("record", "--exact"), warm=ours("translate"), usual=False),
    Column("callgrind", lambda _, guest: ["valgrind", "--tool=callgrind", *on_host(guest)],
           native=True, against="exact", usual=False),
)
