"""Writes profiles from docs/profile-format.md alone, for stacks that no small guest would give."""

import struct
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

MAGIC = b"\x89GPF\r\n\x1a\n"
Name = str | bytes


def varints(values: Iterable[int]) -> bytearray:
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7f | 0x80)
            value >>= 7
        out.append(value)
    return out


def section(tag: bytes, payload: bytes | bytearray) -> bytes:
    return tag + struct.pack("<I", len(payload)) + payload


def table(tag: bytes, rows: Sequence[Sequence[int]], deltas: Sequence[int] = ()) -> bytes:
    width = len(rows[0]) if rows else 1
    cells = [cell for row in rows for cell in row]
    for column in deltas:
        values = cells[column::width]
        steps = (value - before for value, before in zip(values, [0, *values]))
        cells[column::width] = [2 * step if step >= 0 else -2 * step - 1 for step in steps]
    return section(tag, varints([len(rows), width]) + varints(cells))


def container(body: bytes, version: int = 1) -> bytes:
    frame = subprocess.run(["zstd", "-1"], input=body, stdout=subprocess.PIPE, check=True).stdout
    return MAGIC + struct.pack("<IQ", version, len(body)) + frame


class Synthetic:
    """A sampled profile in which each function has one location and the same number as its name."""

    def __init__(self, label: Name = "synthetic", threads: int = 1) -> None:
        self.names: dict[Name, int] = {}
        self.label = label  # the command, the module, the file and the threads' names
        self.threads = threads
        self.nodes = [[0, 0, root + 1, 0, 0] for root in range(threads)]
        self.children: dict[tuple[int, int], int] = {}
        self.samples: list[tuple[int, int, int]] = []
        self.total = 0

    def child(self, node: int, name: Name) -> int:
        """A thread's root is the node of the same number."""
        key = node, self.names.setdefault(name, len(self.names) + 1)
        if key not in self.children:
            self.nodes.append([*key, self.nodes[node - 1][2], 0, 0])
            self.children[key] = len(self.nodes)
        return self.children[key]

    def sample(self, node: int, weight: int) -> None:
        self.nodes[node - 1][3] += weight
        self.nodes[node - 1][4] += 1
        self.total += weight
        self.samples.append((self.total, weight, node))

    def add(self, stack: Iterable[Name], weight: int, thread: int = 1) -> "Synthetic":
        node = thread
        for name in stack:
            node = self.child(node, name)
        self.sample(node, weight)
        return self

    def body(self) -> bytes:
        texts = [text.encode() if isinstance(text, str) else text
                 for text in (*self.names, "arm64", self.label)]
        target, label = len(texts) - 1, len(texts)
        functions, threads = range(1, target), range(1, self.threads + 1)
        return b"".join([
            section(b"TEXT", b"".join(varints([len(text)]) + text for text in texts)),
            table(b"RUN ", [(target, label, 0, 0, 0, 1, self.total, len(self.samples), 0, 1)]),
            table(b"MODS", [(label, label)]),
            table(b"FILE", [(label,)]),
            table(b"FUNC", [(i, 0, 0, 0, 16 * i, 16, 1, 1, i) for i in functions], [0]),
            table(b"LOCS", [(16 * i, i, 1, i) for i in functions], [0, 1, 3]),
            table(b"THRD", [(i, label) for i in threads]),
            table(b"ROOT", [(i,) for i in threads]),
            table(b"NODE", self.nodes, [0, 1]),
            table(b"TIME", self.samples, [0])])

    def save(self, path: str | Path) -> Path:
        Path(path).write_bytes(container(self.body()))
        return Path(path).absolute()
