"""Reads what --help prints."""

import re

from .process import guestprof


def commands() -> list[str]:
    names = re.findall(r"^  (\w+)  +[A-Z]", guestprof("--help").stdout, re.MULTILINE)
    assert {"run", "translate"} < set(names)
    return names


def examples(shown: str) -> list[str]:
    return re.findall(r"^  (guestprof .*)", shown, re.MULTILINE)
