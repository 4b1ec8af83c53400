"""First inputs for the targets in tests/fuzz/, each of which says how its input is laid out."""

import struct
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .guests import build_guest
from .no_libc import no_libc
from .paths import ROOT
from .process import guestprof, run
from .targets import ARM, ARM64, FIVE_TARGETS, IA32, MIPS, TARGETS, THUMB, Target

CODE = 0x10000
PROFILE_HEADER_SIZE = 20
UNFINISHED = "-Wl,--unresolved-symbols=ignore-all"
SMALL = ("-nostdlib", UNFINISHED, "-Wl,-z,max-page-size=16,-z,noseparate-code,-z,norelro")


def isa_byte(target: Target) -> bytes:
    return bytes([[each.isa for each in FIVE_TARGETS].index(target.isa)])


def converted(target: Target, elf: Path, *options: str) -> bytes:
    """What objcopy writes to the file that {} stands for."""
    with tempfile.NamedTemporaryFile() as output:
        run(target.tool("objcopy"), elf, *(option.format(output.name) for option in options))
        return Path(output.name).read_bytes()


def section(target: Target, elf: Path, name: str) -> bytes:
    return converted(target, elf, "/dev/null", "--dump-section", name + "={}")


def with_tables(target: Target) -> Path:
    """A few functions at CODE, with their unwind table straight after them."""
    return build_guest(target, "stacks/throw.cc", "-nostdlib", "-T", ROOT / "tests/fuzz/tables.ld",
                       UNFINISHED, "-Wl,--build-id=none",
                       *(["-mno-abicalls", "-fno-pic"] if target.isa.startswith("mips") else []))


def walked(target: Target, elf: Path, table: str | None) -> bytes:
    code = section(target, elf, ".text")
    return (isa_byte(target) + struct.pack("<BH", 0, len(code)) + code
            + (section(target, elf, table) if table else b""))


def with_frame_instructions(instructions: bytes, code: bytes = b"\x90" * 16) -> bytes:
    """Sixteen bytes of ia32 code, and an .eh_frame that has these instructions for them."""
    cie = bytes.fromhex("00000000 01 00 01 7c 08 0c0404 8801")
    fde = struct.pack("<III", len(cie) + 8, CODE, 16) + instructions
    return (b"\0" + isa_byte(IA32) + struct.pack("<BH", 0, 16) + code
            + b"".join(struct.pack("<I", len(entry)) + entry for entry in (cie, fde)))


def cfi() -> Iterator[bytes]:
    # Each caller is the same address, after a call, and 8 bytes further up: no stack is read.
    yield with_frame_instructions(bytes.fromhex("0e08 1608050c") + struct.pack("<I", CODE + 5),
                                  bytes.fromhex("e8fbffffff").ljust(16, b"\x90"))
    # Compilers use few of the opcodes.
    def_cfa_expression, three_operands = b"\x0f", bytes.fromhex("7404 31 32")
    for opcode in range(0x40):
        yield with_frame_instructions(bytes([opcode, 5, 1, 0, 0]))
    for opcode in (*range(0x31), *range(0x90, 0x97)):
        expression = three_operands + bytes([opcode, 1, 0])
        yield with_frame_instructions(def_cfa_expression + bytes([len(expression)]) + expression)
    for target in TARGETS:
        if target.isa == "arm":
            yield b"\1" + walked(target, with_tables(target), ".debug_frame")
        else:
            yield b"\0" + walked(target, with_tables(target), ".eh_frame")


def exidx() -> Iterator[bytes]:
    for target in (ARM, THUMB):
        yield walked(target, with_tables(target), ".ARM.exidx")


def code() -> Iterator[bytes]:
    calls_out_of_the_file = bytes.fromhex("e8e3ffffff 891c24 89c6 e8d9ffffff 8b")
    yield isa_byte(IA32) + struct.pack("<BH", 0, 16) + calls_out_of_the_file
    for target in TARGETS:
        yield walked(target, no_libc(target, "-Wl,-Ttext=0x10000,--build-id=none"), None)


def lifters() -> Iterator[bytes]:
    for target in TARGETS:
        text = section(target, no_libc(target), ".text")
        for start in range(0, len(text), 64):
            yield (isa_byte(target) + struct.pack("<I", CODE + (target == THUMB))
                   + text[start:start + 64])


def elf_files() -> Iterator[bytes]:
    for target in FIVE_TARGETS:
        yield build_guest(target, "stacks/throw.cc", "-shared", "-fPIC", *SMALL).read_bytes()
    names = build_guest(ARM64, "stacks/names.cc", "-Wl,-e,main", *SMALL, compiler="clang")
    yield names.read_bytes()
    for name in (".debug_str", ".debug_line_str"):
        strings = section(ARM64, names, name)
        yield names.read_bytes().replace(strings, strings[:-1] + b"x")
    for method in ("zlib", "zstd"):
        yield converted(ARM64, names, "{}", f"--compress-debug-sections={method}")
    yield build_guest(THUMB, "bare/checksum.c", "-mcpu=cortex-m4", "-gdwarf-4",
                      "-Wl,-e,main,-Ttext=0", *SMALL).read_bytes()


def elf() -> Iterator[bytes]:
    for file in elf_files():
        yield file
        yield file[:15] + b"\1" + file[16:]


def records() -> Iterator[bytes]:
    mends_checksums, has_base = 1, 2
    for target in (THUMB, MIPS):
        loop = build_guest(target, "bare/loop.S", "-nostdlib", f"-Wl,-e,sum,-Ttext={CODE:#x}")
        listing = b"\f" + run(target.tool("nm"), "-S", loop).stdout.encode()
        for kind, options in (("ihex", mends_checksums), ("srec", mends_checksums),
                              ("binary", has_base)):
            image = converted(target, loop, "{}", "-O", kind, "-j", ".text")
            yield isa_byte(target) + bytes([options]) + image + listing


def profile() -> Iterator[bytes]:
    files = []
    with tempfile.NamedTemporaryFile() as output:
        names = build_guest(THUMB, "stacks/names.cc", "-Wl,-e,main", *SMALL)
        for guest, options in ((names, ["--exact"]), (names, ["--period", "500"]),
                               (no_libc(ARM64), ["--exact"]), (no_libc(MIPS), ["--period", "99"])):
            guestprof("record", "-o", output.name, "--max-instructions", 12000, *options, guest,
                      status=None)
            files.append(Path(output.name).read_bytes())
    for file in files:
        yield b"\0\0" + file
        body = run("zstd", "-d", stdin=file[PROFILE_HEADER_SIZE:]).stdout
        for use in range(0, 512, 8):
            yield struct.pack("<H", use + use // 8 % 8) + body.encode(errors="surrogateescape")


def perf_map() -> Iterator[bytes]:
    for target in (ARM, MIPS):
        yield isa_byte(target) + b"\7" + b"10001 20 first\n0x10010 0x40 JS:*second a.js:1\r\n"


def jitdump() -> Iterator[bytes]:
    load, move, debug_info = range(3)
    for target, order in ((ARM, "<"), (MIPS, ">")):
        dump = struct.pack(order + "10I", 0x4a695444, 1, 40, *[0] * 7)
        for kind, body in (
                (debug_info, struct.pack(order + "QQQII", CODE, 1, CODE, 42, 0) + b"a.js\0"),
                (load, struct.pack(order + "5Q", 0, CODE, CODE, 4, 0) + b"first\0code"),
                (move, struct.pack(order + "6Q", 0, CODE + 2, CODE, CODE + 2, 4, 0))):
            dump += struct.pack(order + "IIQ", kind, 16 + len(body), 0) + body
        yield isa_byte(target) + b"\7" + dump


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    maker.__name__: maker
    for maker in (elf, cfi, exidx, code, lifters, profile, perf_map, jitdump, records)}
