"""Builds programs for no operating system, and runs them under qemu-system-arm."""

from pathlib import Path
from unittest import SkipTest

from .guests import build_guest, find_source
from .process import Result, run
from .targets import Target

# The compiler's flags for each CPU, and a board of QEMU's that runs its code.
CPUS = {
    "cortex-m0": ((), "mps2-an385"),
    "cortex-m3": ((), "mps2-an385"),
    "cortex-m4": (("-mfloat-abi=hard",), "mps2-an386"),
    "cortex-m7": (("-mfloat-abi=hard",), "mps2-an500"),
    "cortex-m33": (("-mfloat-abi=hard",), None),
    "arm926ej-s": ((), "versatilepb"),
}


def build_firmware(cpu: str, source: str, *flags: str, libc: str = "newlib") -> Path:
    """A program with semihosting, for flash at address 0 and RAM at 0x20000000 on a Cortex-M."""
    target = Target(cpu, "arm", "arm-none-eabi", "", None, flags=(f"-mcpu={cpu}", *CPUS[cpu][0]))
    if libc == "picolibc":
        return build_guest(target, source, "--specs=picolibc.specs", "--oslib=semihost",
                           "--crt0=semihost", "-Wl,--defsym=__flash=0,--defsym=__flash_size=256K",
                           "-Wl,--defsym=__ram=0x20000000,--defsym=__ram_size=64K", *flags)
    if run(target.tool("gcc"), "-print-file-name=rdimon.specs").stdout == "rdimon.specs\n":
        raise SkipTest("this release has no newlib")
    if not cpu.startswith("cortex-m"):
        return build_guest(target, source, "--specs=rdimon.specs", *flags)
    return build_guest(target, [source, "bare/startup.c"], "--specs=rdimon.specs",
                       "-T", find_source("bare/mps2.ld"), *flags)


def qemu_system(cpu: str, firmware: Path, *arguments: str) -> Result:
    """Its clock counts instructions too, so that a busy host changes nothing."""
    words = "".join(f",arg={word}" for word in (firmware.name, *arguments))
    return run("qemu-system-arm", "-M", CPUS[cpu][1] or "", "-display", "none", "-nic", "none",
               "-serial", "none", "-monitor", "none", "-icount", "shift=5,sleep=off",
               "-chardev", "file,id=console,path=/dev/stdout,append=on",
               "-semihosting-config", f"enable=on,userspace=on,chardev=console{words}",
               "-kernel", firmware, status=None, env={"QEMU_AUDIO_DRV": "none"})
