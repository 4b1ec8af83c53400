"""Profiles a sample on every target and shows the result."""

from harness import BUILD, FIVE_TARGETS, ROOT, build_guest, guestprof, record

SAMPLE = "split.c"
FOLDER = BUILD / "demo"


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(guestprof("--version").stdout)
    print(f"By its source, samples/{SAMPLE} spends 10% in parse, 60% in optimise, 30% in emit.")
    for target in FIVE_TARGETS:
        profile = record(build_guest(target, SAMPLE), output=FOLDER / f"{target}.gpf")
        print(f"\n==== {target} ====\n{profile.report('--format', 'tree')}", end="", flush=True)
    print(f"\nThe profiles are in {FOLDER.relative_to(ROOT)}. To look further:")
    print(f"    build/guestprof report --format callers {profile.path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
