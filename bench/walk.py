"""Prints what a cached stack walk costs for each frame, beside glibc's backtrace() on the host."""

import sys

from harness import TARGETS, build_guest, run

DEPTHS = (8, 200)


def main() -> None:
    print("A cached walk, for each frame, and its ratio to backtrace() on the host.")
    for target in TARGETS:
        guest = build_guest(target, "recursion.c", static=False)
        cells = []
        for depth in DEPTHS:
            frames, ours, theirs = run(sys.argv[1], guest, depth).stdout.split()
            cells.append(f"{frames:>6} frames {float(ours):5.1f} ns "
                         f"{float(ours) / float(theirs):5.2f}x")
        print(f"{target.name:8}", *cells)


if __name__ == "__main__":
    main()
