"""Builds guests from source, once for each content and set of flags."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from .paths import BUILD, ROOT, locked
from .process import run
from .targets import Target

SOURCE_FOLDERS = (ROOT / "tests/guests", ROOT / "samples", ROOT)
INCLUDE_FOLDERS = (ROOT / "tests/guests", ROOT / "include")
INCLUDE = re.compile(rb'^\s*[#.]\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
CXX_COMPILERS = {"gcc": "g++", "clang": "clang++"}

Source = str | Path


def find_source(name: Source) -> Path:
    for folder in SOURCE_FOLDERS:
        if (folder / name).is_file():
            return folder / name
    raise FileNotFoundError(f"{name} is in neither tests/guests nor samples")


def gather_inputs(path: Path, contents: dict[Path, bytes]) -> None:
    """Reads `path` and every file of ours that it includes."""
    if path in contents or not path.is_file():
        return
    contents[path] = path.read_bytes()
    for name in INCLUDE.findall(contents[path]):
        for folder in (path.parent, *INCLUDE_FOLDERS):
            gather_inputs((folder / name.decode()).resolve(), contents)


def build_guest(target: Target, sources: Source | Sequence[Source], *flags: str | Path,
                compiler: str = "gcc", static: bool = True, name: str | None = None) -> Path:
    """Returns the built file, which is shared between tests: copy it before changing it.

    `sources` are looked up in tests/guests/, samples/ and the project's root. `flags` follow
    the defaults `-O2 -g -static` and so override them; -shared and -c work too. A flag that is
    a Path (a linker script, a library) counts as an input. `compiler` is gcc or clang.
    """
    names = [sources] if isinstance(sources, (str, Path)) else sources
    paths = [find_source(source) for source in names]
    if any(path.suffix in (".cc", ".cpp") for path in paths):
        compiler = CXX_COMPILERS.get(compiler, compiler)
    command: list[str | Path] = [
        *target.compiler(compiler), "-O2", "-g",
        *(["-static"] if static and "-shared" not in flags else []),
        *(f"-I{folder}" for folder in INCLUDE_FOLDERS), *paths, *flags]

    contents: dict[Path, bytes] = {}
    for word in command:
        if isinstance(word, Path):
            gather_inputs(word, contents)
    key = hashlib.sha256(repr((command, contents)).encode()).hexdigest()[:16]

    folder = BUILD / "guests" / f"{target}-{key}"
    output = folder / (name or paths[0].stem)
    with locked(folder):
        if not output.exists():
            partial = output.with_name(output.name + ".partial")
            run(*command, "-o", partial)
            partial.rename(output)
    return output
