"""The profile file, the text reports and annotate."""

import json
import os
import pty
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import GUESTPROF, ROOT, Target, build_guest, guestprof, parse_folded, record, run
from harness.process import drain_terminal
from harness.synthetic import Synthetic, container, section, table

FORMATS = ["top", "tree", "callers", "threads", "folded", "json", "html", "svg", "pprof",
           "cpuprofile", "callgrind", "speedscope", "firefox"]


def small() -> Synthetic:
    return (Synthetic(threads=2).add(["main", "a", "leaf"], 10).add(["main", "b", "leaf"], 20)
            .add(["main", "b"], 30).add(["worker", "leaf"], 40, thread=2))


def in_terminal(*arguments: str | Path, **env: str) -> str:
    ours, theirs = pty.openpty()
    subprocess.run([GUESTPROF, *arguments], stdout=theirs, check=True, timeout=60,
                   env={"TERM": "xterm", "LANG": "C.UTF-8", **env})
    return drain_terminal(ours, theirs).decode()


@pytest.mark.core
@pytest.mark.parametrize("seed", range(3))
def test_totals_agree_with_counting_the_stacks(seed: int) -> None:
    generator, profile = random.Random(seed), Synthetic()
    stacks: Counter[tuple[str, ...]] = Counter()
    for _ in range(200):
        stack = tuple(generator.choices("abcdef", k=generator.randint(1, 9)))
        weight = generator.randint(1, 1 << 40)
        stacks[stack] += weight
        profile.add(stack, weight)
    profile.save("guestprof.gpf")
    assert parse_folded(guestprof("report", "-f", "folded").stdout).stacks == stacks
    for function in json.loads(guestprof("report", "-f", "json").stdout)["functions"]:
        name = function["name"]
        assert function["self"] == sum(w for stack, w in stacks.items() if stack[-1] == name)
        assert function["total"] == sum(w for stack, w in stacks.items() if name in stack)
    callers = guestprof("report", "-f", "callers", "--function", "a").stdout
    through = sum(w for stack, w in stacks.items() if "ba" in "".join(stack))
    assert re.search(rf" {through:,} +from +b\n", callers)


@pytest.mark.parametrize("options, total", [
    (["--function", "b"], 50), (["--function", "[ab]"], 60), (["--exclude", "leaf"], 30),
    (["--thread", "2"], 40), (["--module", "synth*"], 100), (["--state", "gc"], 0),
    (["--function", "leaf", "--thread", "1"], 30)])
def test_filters(options: list[str], total: int) -> None:
    small().save("guestprof.gpf")
    assert parse_folded(guestprof("report", "-f", "folded", *options).stdout).total == total


def test_a_filter_that_matches_nothing_is_an_error() -> None:
    small().save("guestprof.gpf")
    assert "there is 'leaf'" in guestprof("report", "--function", "lea", status=2).stderr
    assert "'7'" in guestprof("report", "--thread", 7, status=2).stderr


@pytest.mark.parametrize("form", ["top", "tree", "callers"])
def test_text_fits_the_terminal(form: str) -> None:
    small().add(["main", "std::map<" + "long, " * 30 + "int>::find(int)"], 99).save("guestprof.gpf")
    plain = in_terminal("report", "-f", form, COLUMNS="60", NO_COLOR="1")
    assert max(map(len, plain.splitlines())) <= 60
    assert "std::map<…>::find" in plain and "\x1b" not in plain
    assert "\x1b[" in in_terminal("report", "-f", form)
    assert "long, " * 30 in guestprof("report", "-f", form).stdout


@pytest.mark.core
def test_deep_and_empty_profiles_give_every_report() -> None:
    deep = Synthetic().add(["main", *["ping", "pong"] * 50_000], 7).save("deep.gpf")
    for form in FORMATS:
        assert guestprof("report", "-f", form, deep).stdout
        guestprof("report", "-f", form, Synthetic().save("empty.gpf"))
    assert guestprof("report", "-f", "folded", deep).stdout.count(";") == 100_000


@pytest.mark.core
def test_a_bad_file_gets_one_line_with_its_cause() -> None:
    body = small().body()
    good = container(body)
    cycle = body.replace(b"NODE", b"OLD ") + table(b"NODE", [(2, 2, 1)] * 3 + [(0, 0, 1)] * 6)
    for content, cause in [(b"", "is empty"), (b"main;leaf 1\n" * 9, "not a guestprof profile"),
                           (good[:10], "cut short"), (good[:-9], "cut short"),
                           (good[:-1] + bytes([good[-1] ^ 1]), "checksum"), (good * 2, "merge"),
                           (container(body, 2), "newer guestprof"),
                           (container(cycle), "not a tree")]:
        Path("bad.gpf").write_bytes(content)
        message = guestprof("report", "bad.gpf", status=2).stderr
        assert cause in message and "bad.gpf" in message and message.count("\n") == 1
    assert "No such file" in guestprof("report", status=2).stderr


def test_unknown_sections_are_skipped() -> None:
    Path("guestprof.gpf").write_bytes(container(section(b"NEXT", b"\xff") + small().body()))
    assert parse_folded(guestprof("report", "-f", "folded").stdout).total == 100


def test_version_1_always_opens() -> None:
    path = ROOT / "tests" / "profiles" / "version-1.gpf"
    report = json.loads(guestprof("report", "-f", "json", path).stdout)
    assert {"caller": "main", "callee": "parse", "calls": 500,
            "per_invocation": 500} in report["edges"]
    assert "return work(state, TENTH)" in guestprof("annotate", "parse", path).stdout


def test_outputs_lose_nothing() -> None:
    profile = small().save("guestprof.gpf")
    before = profile.read_bytes()
    assert "is a profile" in guestprof("report", "-o", profile, status=2).stderr
    run("sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "-", GUESTPROF, "merge", "-o", profile,
        profile, profile, status=2)
    assert profile.read_bytes() == before and os.listdir() == [profile.name]
    assert "No space" in guestprof("report", "-o", "/dev/full", status=2).stderr
    Path("link.json").symlink_to("real")
    guestprof("report", "-o", "link.json")
    assert Path("link.json").is_symlink() and json.loads(Path("real").read_text())["total"] == 100
    assert "leaf" in guestprof("report", "-o", "/dev/stdout").stdout
    assert "leaf" in guestprof("report", "-", stdin=before).stdout


@pytest.mark.core
def test_annotate_needs_neither_program_nor_source(target: Target) -> None:
    sources = [Path(shutil.copy(ROOT / "samples" / name, ".")) for name in ("split.c", "work.h")]
    run(*target.compiler("gcc"), "-O2", "-g", "-static", "split.c", "-o", "split")
    self = record("--exact", "./split", 2).functions()["work"]["self"]
    for path in (*sources, Path("split")):
        path.unlink()
    listing = guestprof("annotate", "work").stdout
    counts = re.findall(r"% +([\d,]+) +[0-9a-f]+:  \w", listing)
    assert sum(int(count.replace(",", "")) for count in counts) == self
    assert "<work+0x" in listing and ".byte" not in listing
    assert re.search(r"^>.*state \^ state", guestprof("annotate", "-s", "work").stdout, re.M)
    caller = guestprof("annotate", "main").stdout
    assert re.search(r":  (call|bl|bal|jal) .*<parse>  2 calls, 2 per invocation", caller)


@pytest.mark.targets("arm64", "ia32", "thumb")
def test_annotate_names_a_callee_that_never_ran(target: Target) -> None:
    record("--exact", build_guest(target, "split.c"))
    assert re.search(r"<\w*strtol>", guestprof("annotate", "main").stdout)


@pytest.mark.targets("arm64")
def test_only_source_code_goes_into_a_profile(target: Target) -> None:
    Path("id_rsa").write_text("secret\n" * 9)
    Path("disguise.c").symlink_to("id_rsa")
    Path("main.c").write_text('#line 1 "id_rsa"\nint f(void) { return 0; }\n'
                              '#line 1 "disguise.c"\nint main(void) { return f(); }\n')
    run(*target.compiler("gcc"), "-g", "-static", "main.c", "-o", "main")
    page = record("--exact", "./main").report("-f", "html")
    assert "id_rsa" in page and "secret" not in page
