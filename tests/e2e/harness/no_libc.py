"""A whole program that is short enough to follow instruction by instruction."""

from pathlib import Path

from .guests import build_guest
from .targets import Target

ROUNDS = 100
FIBONACCI_CALLS = 177  # for fibonacci(10): twice the 11th number, less one


def no_libc(target: Target, *flags: str) -> Path:
    return build_guest(target, "truth/no_libc.c", "-nostdlib", "-Wl,-e,start", "-fno-pic",
                       *(["-mno-abicalls"] if target.isa.startswith("mips") else []), *flags)
