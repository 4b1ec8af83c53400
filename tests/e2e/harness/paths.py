"""Where things are, and the lock that lets parallel workers share a cache."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
GUESTPROF = Path(os.environ.get("GUESTPROF", BUILD / "guestprof")).resolve()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Creates `folder` and keeps other processes that lock it waiting."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
