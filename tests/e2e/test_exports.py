"""The HTML page in Chromium, and each export in the tool that it is for."""

import gzip
import json
import re
import xml.etree.ElementTree as ElementTree
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, Profile, build_guest, guestprof, parse_folded, record, run, target_named
from harness.browser import browse
from harness.synthetic import Synthetic

HOSTILE: list[str | bytes] = [
    "</script><script>alert(1)</script>", "<!--<script>", "<img src=x onerror=alert(1)>",
    "\"'`&\\|]]>", "a;b 9", "two\nfn=lines\r", "\x1b[2J\x9b\u202e", b"\xff\xc3(\xef\xbf\xbf"]


def split(*options: str, rounds: int = 100, output: str = "guestprof.gpf") -> Profile:
    return record(*options, build_guest(target_named("arm64"), "split.c"), rounds, output=output)


def export(profile: Path, name: str) -> Path:
    guestprof("report", "-o", name, profile)
    return Path(name).absolute()


def number(text: str) -> int:
    return int(text.split()[0].replace(",", ""))


def pprof_top(path: Path) -> dict[str, tuple[int, int]]:
    text = run("go", "tool", "pprof", "-top", "-nodefraction=0", "-nodecount=9999",
               "-symbolize=none", path, env={"GOCACHE": str(BUILD / "go-cache")}).stdout
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*?)(?: \(\S*inline\))?$", text, re.M)
    return {name: (int(self), int(total)) for self, total, name in rows}


@pytest.mark.parametrize("mode", ["--exact", "--period=1000"])
def test_pprof_has_our_totals(mode: str) -> None:
    profile = split(mode)
    seen, ours = pprof_top(export(profile.path, "out.pb.gz")), profile.functions()
    for name in ("work", "optimise", "parse", "main"):
        assert seen[name] == (ours[name]["self"], ours[name]["total"])
    assert sum(self for self, _ in seen.values()) == profile.folded().total


@pytest.mark.slow
def test_pprof_has_our_totals_when_a_large_profile_goes_by_line() -> None:
    profile = record("--exact", "--engine=unicorn",
                     build_guest(target_named("arm64"), "truth/tangle.c"), 12, 100, 1000)
    seen = pprof_top(export(profile.path, "out.pb.gz"))
    for name, ours in profile.functions().items():
        assert not name.startswith("f1") or seen[name] == (ours["self"], ours["total"])


@pytest.mark.parametrize("mode", ["--exact", "--period=1000"])
def test_callgrind_annotate_has_our_totals(mode: str) -> None:
    profile = record(mode, build_guest(target_named("arm64"), "recursion.c", "-O0"))
    path, ours = export(profile.path, "callgrind.out"), profile.functions()
    own = [name for name in ours if ours[name].get("file", "").endswith("recursion.c")]
    assert len(own) > 1
    for inclusive, key in [("no", "self"), ("yes", "total")]:
        result = run("callgrind_annotate", f"--inclusive={inclusive}", "--threshold=100",
                     "--auto=no", path)
        assert result.stderr == ""
        assert f"{profile.folded().total:,} (100.0%)  PROGRAM TOTALS" in result.stdout
        for name in (name for name in own if ours[name][key]):
            assert re.search(rf"^ *{ours[name][key]:,} .*:{name} ", result.stdout, re.M), name


def test_speedscope_and_devtools_have_our_totals() -> None:
    profile = split()
    seen = browse("readers.js", export(profile.path, "out.speedscope.json"),
                  export(profile.path, "out.cpuprofile"))
    rows = {name: (number(total), number(self)) for total, self, name in seen["speedscope"]}
    ours = profile.functions()
    for name in ("work", "optimise", "parse"):
        assert rows[name] == (ours[name]["total"], ours[name]["self"])
        assert seen["devtools"]["self"][name] == pytest.approx(ours[name]["self"])
    assert seen["devtools"]["total"] == pytest.approx(profile.folded().total)


@pytest.mark.parametrize("mode", ["--exact", "--period=1000"])
def test_the_firefox_profiler_has_our_totals(mode: str) -> None:
    profile = split(mode)
    seen, ours = browse("firefox.js", export(profile.path, "out.firefox.json")), profile.functions()
    for name in ("work", "optimise", "parse", "main"):
        assert seen[name] == [ours[name]["self"], ours[name]["total"]]
    assert sum(self for self, _ in seen.values()) == profile.folded().total


def test_firefox_tables_hold_each_thread_in_time_order() -> None:
    profile = (Synthetic(threads=2).add("ab", 3).add("cb", 4, thread=2).add("a", 5).add("ab", 6)
               .save("guestprof.gpf"))
    seen = []
    for thread in json.loads(export(profile, "out.firefox.json").read_text())["threads"]:
        stacks, samples = thread["stackTable"], thread["samples"]
        for stack, time, weight in zip(samples["stack"], samples["time"], samples["weight"]):
            names = ""
            while stack is not None:
                function = thread["frameTable"]["func"][stacks["frame"][stack]]
                names = thread["stringArray"][thread["funcTable"]["name"][function]] + names
                stack = stacks["prefix"][stack]
            seen.append((thread["tid"], names, round(time * 1e6), weight))
    assert seen == [(1, "ab", 0, 3), (1, "a", 7, 5), (1, "ab", 12, 6), (2, "cb", 3, 4)]


def test_devtools_reads_a_trace_of_calls() -> None:
    guest = build_guest(target_named("arm64"), "split.c")
    guestprof("trace", "--calls", "-o", "calls.json", guest, 3)
    seen = browse("trace_events.js", "calls.json")
    ours = record("--exact", guest, 3).functions()
    for name in ("work", "optimise", "parse"):
        assert seen[name] == [ours[name]["calls"], ours[name]["total"]]


def test_the_page_works() -> None:
    sampled, exact = split(), split("--exact", rounds=500, output="exact.gpf")
    fewer = split("--exact", rounds=400, output="fewer.gpf")
    guestprof("diff", "-o", "diff.html", fewer.path, exact.path)
    seen = browse("explore.js", export(sampled.path, "sampled.html"),
                  export(exact.path, "exact.html"), "diff.html")
    assert seen["total"] == sampled.folded().total
    change = exact.functions()["work"]["self"] - fewer.functions()["work"]["self"]
    assert (seen["changes"][0], seen["changes"][-2]) == (f"+{change:,}", "work")


def hostile() -> Path:
    profile = Synthetic("</title></script>\x1b[2J\n<b>", threads=2)
    for name in HOSTILE:
        profile.add(["main", name], 10)
    return profile.save("hostile.gpf")


def test_the_page_takes_hostile_names_and_odd_shapes() -> None:
    deep = Synthetic().add(["main", *["ping", "pong"] * 5000], 7).save("deep.gpf")
    empty = Synthetic().save("empty.gpf")
    guestprof("diff", "-o", "diff.html", deep, hostile())
    pages = browse("tour.js", export(hostile(), "hostile.html"), "diff.html",
                   export(deep, "deep.html"), export(empty, "empty.html"))
    assert [page["total"] for page in pages] == [80, 80, 7, 0]
    for page in pages[:2]:
        assert set(HOSTILE[:5]) <= set(page["names"])


@pytest.mark.core
def test_hostile_names_stay_text() -> None:
    profile = hostile()
    texts = {form: guestprof("report", "-f", form, "--by-thread", profile).stdout for form in (
        "top", "tree", "callers", "threads", "folded", "json", "svg", "cpuprofile", "callgrind",
        "speedscope", "firefox")}
    texts["annotate"] = guestprof("annotate", "*", profile).stdout
    for form in ("text", "markdown", "json"):
        texts[f"diff {form}"] = guestprof("diff", "-f", form, Synthetic().save("0"), profile).stdout
    for form, text in texts.items():
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\udc80-\udcff]|\nfn=lines", text), form
    for form in ("cpuprofile", "speedscope", "firefox", "diff json"):
        assert json.dumps(HOSTILE[5]) in json.dumps(json.loads(texts[form]))
    assert set(HOSTILE[:-1]) < {each["name"] for each in json.loads(texts["json"])["functions"]}
    assert Counter(map(len, parse_folded(texts["folded"]).stacks)) == {3: len(HOSTILE)}
    tags = {each.tag.split("}")[1] for each in ElementTree.fromstring(texts["svg"]).iter()}
    assert tags == {"svg", "style", "rect", "text", "g", "title"}
    for row in texts["diff markdown"].splitlines():
        assert not row.startswith("|") or len(re.findall(r"(?<!\\)\|", row)) == 7
    pprof = export(profile, "out.pprof")
    assert b"\x1b[" not in gzip.decompress(pprof.read_bytes())
    assert pprof_top(pprof)["a;b 9"] == (10, 10)
