"""Profiles a sample on every target and shows the result."""

import shutil
from pathlib import Path
from unittest import SkipTest

from harness import BUILD, FIVE_TARGETS, ROOT, build_guest, guestprof, record, target_named

SAMPLE = "split.c"
FOLDER = BUILD / "demo"


def explore_vm() -> Path:
    sources = sorted((ROOT / "samples" / "vm").glob("*.c"))
    shutil.copy(build_guest(target_named("arm64"), sources, name="vm"), FOLDER)
    guestprof("record", "-o", "vm.gpf", "./vm", cwd=FOLDER)
    guestprof("report", "-o", "vm.html", "vm.gpf", cwd=FOLDER)
    return FOLDER / "vm.html"


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(guestprof("--version").stdout)
    print(f"By its source, samples/{SAMPLE} spends 10% in parse, 60% in optimise, 30% in emit.")
    for target in FIVE_TARGETS:
        print(f"\n==== {target} ====")
        try:
            profile = record(build_guest(target, SAMPLE), output=FOLDER / f"{target}.gpf")
            print(profile.report("--format", "tree"), end="", flush=True)
        except SkipTest as reason:
            print(f"Left out: {reason}.")
    print(f"\nThe profiles are in {FOLDER.relative_to(ROOT)}. To look further:")
    print(f"    build/guestprof report --format callers {profile.path.relative_to(ROOT)}")
    print("\nTo explore samples/vm, which compiles and collects code as it runs, open")
    print(f"    {explore_vm().as_uri()}")


if __name__ == "__main__":
    main()
