"""Times every report, and the HTML page, on a million samples of 50,000 functions."""

import random
import resource
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import GUESTPROF, run
from harness.browser import browse
from harness.process import Argument
from harness.synthetic import Synthetic

SAMPLES, FUNCTIONS, CONTEXTS = 1_000_000, 50_000, 500_000
FORMATS = ("top tree callers folded json html svg pprof cpuprofile callgrind speedscope "
           "firefox").split()


def large_profile() -> Synthetic:
    """A random call tree, about 20 deep, in which a function calls up to eight others."""
    generator, profile = random.Random(1), Synthetic()
    trunk = 1
    for depth in range(8):
        trunk = profile.child(trunk, f"start_{depth}")
    contexts = [(trunk, 0)]
    while len(contexts) < CONTEXTS:
        node, function = generator.choice(contexts)
        callee = (function * 8 + generator.randint(1, 8)) % FUNCTIONS
        if len(contexts) < FUNCTIONS:
            callee = len(contexts)
        known = len(profile.nodes)
        child = profile.child(node, f"module_{callee % 97}_function_{callee}")
        if child > known:
            contexts.append((child, callee))
    for i in range(SAMPLES):
        profile.sample(contexts[i][0] if i < CONTEXTS else generator.choice(contexts)[0],
                       generator.randint(5000, 15000))
    return profile


def cpu_seconds(*command: Argument) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(*command)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        profile, output = large_profile().save(folder / "large.gpf"), folder / "output"
        print(f"{SAMPLES:,} samples, {FUNCTIONS:,} functions, {CONTEXTS:,} distinct stacks")
        print(f"{'':12}{'CPU s':>7}{'MB':>8}{'/ gzip -1 of its output':>25}")
        commands: dict[str, list[Argument]] = {form: ["report", "-f", form] for form in FORMATS}
        commands |= {"diff": ["diff", profile], "merge": ["merge", profile]}
        for title, command in commands.items():
            seconds = cpu_seconds(GUESTPROF, *command, "-o", output, profile)
            size = output.stat().st_size
            peer = cpu_seconds("gzip", "-1", "--keep", "--force", output)
            ratio = f"{seconds / peer:.1f}" if peer > 0.1 else ""
            print(f"{title:12}{seconds:7.2f}{size / 1e6:8.1f}{ratio:>25}", flush=True)
            output.rename(folder / f"large.{title}")
        steps = browse("tour.js", folder / "large.html")[0]["milliseconds"]
        print("The page, in CPU ms:",
              ", ".join(f"{step} {time:.0f}" for step, time in steps.items()))


if __name__ == "__main__":
    main()
