"""Presses Tab in real shells that have loaded packaging/completion.*."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest
from harness import GUESTPROF, ROOT
from harness.process import TIMEOUT_SECONDS

SHELLS = {
    "bash": (["bash", "--norc", "-i"],
             ". /usr/share/bash-completion/bash_completion; . functions/completion.bash"),
    "zsh": (["zsh", "-fi"],
            "bindkey -e; fpath=($PWD/functions $fpath); autoload compinit; compinit -uD"),
}

# What is typed before the Tab, and what the Tab adds.
CASES = {
    "rec": "ord",
    "help ann": "otate",
    "--ver": "sion",
    "record --exa": "ct",
    "record --max-i": "nstructions",
    "record --clock t": "ime",
    "record --clock=t": "ime",
    "report -f spe": "edscope",
    "diff --format m": "arkdown",
    "run --cpu cortex-m0p": "lus",
    "trace --probe 'f(int, int)' --dep": "th",
    "record --memory 0:1M --exa": "ct",
    "record -q prog": "ram",
    "record --output=prog": "ram",
    "record program --exa": "",
}


def read_until(terminal: int, pattern: str) -> re.Match[str]:
    shown = ""
    while not (match := re.search(pattern, shown)):
        assert select.select([terminal], [], [], TIMEOUT_SECONDS)[0], shown
        shown += os.read(terminal, 4096).decode()
    return match


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell: str) -> None:
    Path("program").touch()
    Path("functions").mkdir()
    Path("functions/completion.bash").symlink_to(ROOT / "packaging/completion.bash")
    Path("functions/_guestprof").symlink_to(ROOT / "packaging/completion.zsh")
    command, loading = SHELLS[shell]
    environment = {"PATH": f"{GUESTPROF.parent}:{os.environ['PATH']}", "HOME": str(Path.cwd()),
                   "TERM": "dumb", "COLUMNS": "200"}
    terminal, inside = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", *command], stdin=inside, stdout=inside,
                          stderr=inside, env=environment) as process:
        try:
            # Keys are sent only at a prompt, where the shell's editor gets them.
            os.write(terminal, f"{loading}; PS1=rea''dy:\n".encode())
            read_until(terminal, "ready:")
            for typed, added in CASES.items():
                os.write(terminal, f"guestprof {typed}\t\x01echo li''ne: \n".encode())
                line = read_until(terminal, r"line: guestprof (.*)\r\n(?s:.*)ready:")[1]
                assert line == typed.replace("'", "") + added
        finally:
            process.kill()
            os.close(terminal)
            os.close(inside)
