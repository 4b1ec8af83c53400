"""What the end-to-end tests and the benchmarks share: targets, guests, runs and reports."""

from .debian import debian_root
from .guests import build_guest
from .paths import BUILD, GUESTPROF, ROOT
from .process import RISING_SECONDS, Result, guestprof, qemu, run
from .reports import Folded, Profile, parse_folded, record
from .targets import (ALL_TARGETS, DEBIAN_TARGETS, FIVE_TARGETS, NATIVE, TARGETS, Target,
                      target_named)

__all__ = [
    "ALL_TARGETS", "BUILD", "DEBIAN_TARGETS", "FIVE_TARGETS", "Folded", "GUESTPROF", "NATIVE",
    "Profile", "RISING_SECONDS", "ROOT", "Result", "TARGETS", "Target", "build_guest",
    "debian_root", "guestprof", "parse_folded", "qemu", "record", "run", "target_named",
]
