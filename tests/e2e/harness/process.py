"""Runs guestprof, qemu-user and other programs, always with a time limit."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .paths import GUESTPROF
from .targets import Target

Argument = str | Path | int
Environment = Mapping[str, str] | None

TIMEOUT_SECONDS = 120.0
# For a run that must get somewhere within its time: each is tried if a busy host ate up the last.
RISING_SECONDS = (0.3, 2, 10, 60)
SIGNAL_STATUS_BASE = 128
SANITIZER_REPORTS = ("ERROR: AddressSanitizer", "ERROR: LeakSanitizer",
                     "WARNING: ThreadSanitizer", ": runtime error: ")


@dataclass(frozen=True)
class Result:
    """Output is decoded so that `.encode(errors="surrogateescape")` gives its bytes back."""

    status: int  # 128+N after signal N, as a shell gives it
    stdout: str
    stderr: str


def run(*command: Argument, status: int | None = 0, stdin: str | bytes = b"",
        env: Environment = None, cwd: Path | None = None,
        timeout: float = TIMEOUT_SECONDS) -> Result:
    """Fails unless the command ends with `status` (None takes any). `env` adds variables."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, env={**os.environ, **(env or {})}, cwd=cwd,
                          start_new_session=True) as process:
        try:
            output = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin,
                                         timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)  # the guest's children too
            raise
    code = process.returncode
    result = Result(code if code >= 0 else SIGNAL_STATUS_BASE - code,
                    *(stream.decode(errors="surrogateescape") for stream in output))
    story = f"{' '.join(words)}\nstatus {result.status}\n{result.stderr[-8000:]}"
    assert not any(report in result.stderr for report in SANITIZER_REPORTS), story
    assert status in (None, result.status), story
    return result


def guestprof(*arguments: Argument, status: int | None = 0, stdin: str | bytes = b"",
              env: Environment = None, cwd: Path | None = None,
              timeout: float = TIMEOUT_SECONDS) -> Result:
    """Runs the program that $GUESTPROF names, or else build/guestprof."""
    return run(GUESTPROF, *arguments, status=status, stdin=stdin, env=env, cwd=cwd,
               timeout=timeout)


def qemu(target: Target, *arguments: Argument, sysroot: Path | None = None,
         status: int | None = 0, stdin: str | bytes = b"", env: Environment = None,
         cwd: Path | None = None, timeout: float = TIMEOUT_SECONDS) -> Result:
    """Runs a guest under qemu-user, the tests' reference."""
    return run(target.qemu, "-L", sysroot or target.sysroot, *arguments, status=status,
               stdin=stdin, env=env, cwd=cwd, timeout=timeout)


def drain_terminal(screen: int, terminal: int) -> bytes:
    """Closes both ends of a pty, and gives what was still to be read. That comes in pieces."""
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # EIO is its end
        while piece := os.read(screen, 65536):
            shown += piece
    os.close(screen)
    return shown
