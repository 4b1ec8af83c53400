"""The one table of targets."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from unittest import SkipTest


@dataclass(frozen=True)
class Target:
    name: str  # in test ids and filters
    isa: str  # as guestprof names it
    triplet: str
    qemu: str
    debian_port: str | None
    pointer_size: int = 4
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name

    @property
    def sysroot(self) -> Path:
        """The cross toolchain's libraries, which dynamic guests need."""
        return Path("/usr") / self.triplet

    def tool(self, name: str) -> str:
        """A program of the cross toolchain, such as objcopy or nm."""
        if not shutil.which(f"{self.triplet}-{name}"):
            raise SkipTest(f"this release has no {self.triplet} toolchain")
        return f"{self.triplet}-{name}"

    def compiler(self, name: str = "gcc") -> list[str]:
        """The command for gcc, g++, clang or clang++."""
        if name.startswith("clang"):
            self.tool("gcc")  # for its C library
            return [name, f"--target={self.triplet}", *self.flags]
        return [self.tool(name), *self.flags]


IA32 = Target("ia32", "ia32", "i686-linux-gnu", "qemu-i386", "i386")
ARM = Target("arm", "arm", "arm-linux-gnueabihf", "qemu-arm", "armhf", flags=("-marm",))
THUMB = Target("thumb", "arm", "arm-linux-gnueabihf", "qemu-arm", "armhf", flags=("-mthumb",))
ARMEL = Target("armel", "arm", "arm-linux-gnueabi", "qemu-arm", "armel")
ARM64 = Target("arm64", "arm64", "aarch64-linux-gnu", "qemu-aarch64", "arm64", pointer_size=8)
MIPS = Target("mips", "mips", "mips-linux-gnu", "qemu-mips", None)
MIPSEL = Target("mipsel", "mipsel", "mipsel-linux-gnu", "qemu-mipsel", "mipsel")

# The host itself, for expected output and as the benchmarks' yardstick.
NATIVE = Target("native", "", "x86_64-linux-gnu", "", "amd64", pointer_size=8)

FIVE_TARGETS = (IA32, ARM, ARM64, MIPS, MIPSEL)
TARGETS = (IA32, ARM, THUMB, ARM64, MIPS, MIPSEL)
ALL_TARGETS = (*TARGETS, ARMEL)
DEBIAN_TARGETS = (IA32, ARM, ARM64, MIPSEL)


def target_named(name: str) -> Target:
    return {target.name: target for target in ALL_TARGETS}[name]
