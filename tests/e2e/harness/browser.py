"""Opens reports in headless Chromium, through the scripts in tests/browser/."""

import json
from pathlib import Path
from typing import Any

from .paths import BUILD, ROOT, locked
from .process import Argument, run

FOLDER = ROOT / "tests" / "browser"


def browse(script: str, *arguments: Argument) -> Any:
    """Runs a script, which fails on an assertion, and gives the JSON that it prints."""
    with locked(BUILD / "browser"):
        run(ROOT / "scripts" / "node-tools", timeout=600)
    return json.loads(run("node", FOLDER / script, *arguments, cwd=Path.cwd(), timeout=300).stdout)
