"""Fixtures for every end-to-end test."""

import signal
from pathlib import Path

import pytest

from harness import TARGETS, target_named


def pytest_configure() -> None:
    """A shell's background jobs ignore these, and guests would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test that takes `target` runs on each of TARGETS, or on those of its `targets` mark."""
    already = any("target" in mark.args[0] for mark in
                  metafunc.definition.iter_markers("parametrize"))
    if "target" in metafunc.fixturenames and not already:
        mark = metafunc.definition.get_closest_marker("targets")
        names = [str(target) for target in mark.args] if mark else map(str, TARGETS)
        metafunc.parametrize("target", [target_named(name) for name in names], ids=str)


@pytest.fixture(autouse=True)
def private_folders(tmp_path: Path, monkeypatch: pytest.MonkeyPatch,
                    tmp_path_factory: pytest.TempPathFactory) -> None:
    """Each test runs in its `tmp_path`, away from the user's cache and sysroot."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.delenv("QEMU_LD_PREFIX", raising=False)
