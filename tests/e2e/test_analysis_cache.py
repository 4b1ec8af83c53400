"""The walker's analyses of stripped code are kept from run to run, and change no profile."""

import shutil
from pathlib import Path

import pytest

from harness import Target, debian_root, guestprof, run


@pytest.fixture(autouse=True)
def cache(private_folders: None, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/guestprof"


def profile_of(root: Path, *options: str) -> bytes:
    """Without a compiler on the path, the cache gets nothing but analyses."""
    guestprof("record", "-q", "--deterministic", *options, "-L", root, "-E", "LD_LIBRARY_PATH=.",
              root / "usr/bin/sqlite3", ":memory:", "select hex(zeroblob(9))", env={"PATH": ""})
    return Path("guestprof.gpf").read_bytes()


def units(cache: Path) -> set[Path]:
    return set(cache.glob("*/*"))


@pytest.mark.targets("arm", "mipsel")
def test_kept_analyses_give_the_same_profile(target: Target, cache: Path) -> None:
    root = debian_root(target)
    fresh = profile_of(root, "--engine", "unicorn")
    assert not cache.exists()

    assert profile_of(root, "--period", "20000") != fresh
    assert profile_of(root) == fresh, "from some that were kept and some that are new"
    kept = units(cache)
    assert kept
    assert profile_of(root) == fresh
    assert units(cache) == kept, "nothing was analysed again"

    for unit in kept:
        run("truncate", "--size=-9", unit)
    assert profile_of(root) == fresh


@pytest.mark.targets("mipsel")
def test_a_changed_file_is_analysed_afresh(target: Target, cache: Path) -> None:
    root = debian_root(target)
    [library] = root.glob("usr/lib/*/libsqlite3.so.0")
    shutil.copy2(library, ".")
    profile_of(root)
    before = {unit.parent for unit in units(cache)}
    shutil.copy2(library, ".")
    profile_of(root)
    assert len({unit.parent for unit in units(cache)} - before) == 1
