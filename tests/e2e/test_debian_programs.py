"""Debian's own builds give the output and status that they give under qemu-user."""

import filecmp
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import DEBIAN_TARGETS, GUESTPROF, Target, debian_root, guestprof, qemu, record, run
from harness.process import TIMEOUT_SECONDS

pytestmark = pytest.mark.targets(*DEBIAN_TARGETS)

NUMBERS = "".join(f"{n * n % 9973} line\n" for n in range(12000))

SHELL = """
mkdir -p tree/leaf && cd tree && seq 300 | tr 1 x | sort -r | tee leaf/list | md5sum
tar czf - leaf | tar tzf -; (exit 3); echo $?; yes | head -1; echo $(find . -type f | wc -l)
trap 'echo trapped' USR1; kill -USR1 $$; sleep 0.01 & wait $!; /bin/sh -c 'echo host'; exit 7
"""

PYTHON_THREADS = """
import queue, random, threading, time
results = queue.Queue()
def work(n):
    time.sleep(0.001)
    results.put(sum(i * n for i in range(3000)))
threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(sorted(results.queue))
"""

PYTHON_CHILDREN = """
import subprocess
print(subprocess.run(["tr", "a-z", "A-Z"], input=b"child", stdout=subprocess.PIPE))
"""

PROGRAMS = {
    "busybox": ["bin/busybox", "sh", "-c", SHELL],
    "lua": ["usr/bin/lua5.4", "-e", "print(pcall(error, 'x'), math.sin(1), #io.read('a'))"],
    "sqlite": ["usr/bin/sqlite3", "data.db", "pragma journal_mode=wal; create table t as select "
               "value v from generate_series(1, 500); select sum(v), avg(v) from t"],
    "xz": ["usr/bin/xz", "-T2", "-0", "--block-size=40000"],
    "zstd": ["usr/bin/zstd", "-T2"],
    "python": ["usr/bin/python3", "-B", "-c", PYTHON_THREADS + PYTHON_CHILDREN],
}

MORE_PACKAGES = ("bash", "coreutils", "fzf", "gawk", "git", "jq", "luajit", "musl-dev",
                 "ninja-build", "openssl", "perl", "ripgrep", "ruby")

MORE_PROGRAMS = {
    "bash": ["bin/bash", "-c", "mapfile a < <(echo x); coproc { echo y; }; wait; echo $a ${#a}"],
    "sort": ["usr/bin/sort", "--parallel=2", "-n", "-S", "100K"],
    "gawk": ["usr/bin/gawk", "{ s += sqrt($1) } END { print s | \"/bin/cat\" }"],
    "git": ["usr/bin/git", "hash-object", "--stdin"],
    "jq": ["usr/bin/jq", "-Rs", "split(\"\\n\") | unique | length"],
    "luajit": ["usr/bin/luajit", "-e", "s = 0 for i = 1, 1e6 do s = s + i % 7 end print(s)"],
    "ninja": ["usr/bin/ninja", "-f", "../build.ninja", "-j2"],
    "openssl": ["usr/bin/openssl", "enc", "-aes-128-ctr", "-K", "0f" * 16, "-iv", "01" * 16],
    "perl": ["usr/bin/perl", "-e", "if (fork) { wait; print $? } else { exit <> =~ /line/ }"],
    "ripgrep": ["usr/bin/rg", "-c", "^9.*1 "],
    "ruby": ["usr/bin/ruby", "--disable-gems", "-e",
             "p Thread.new { Fiber.new { Fiber.yield $stdin.read.sum }.resume }.value"],
}


def assert_same_as_qemu(target: Target, root: Path, command: list[str]) -> None:
    program, *arguments = command
    Path("peer").mkdir()
    Path("ours").mkdir()
    expected = qemu(target, root / program, *arguments, sysroot=root, stdin=NUMBERS,
                    status=7 if "busybox" in program else 0, cwd=Path("peer"))
    result = guestprof("record", "--quiet", "-o", "../guestprof.gpf", "-L", root, root / program,
                       *arguments, stdin=NUMBERS, status=None, cwd=Path("ours"))
    assert expected.stdout
    assert result == expected


@pytest.mark.parametrize("name", PROGRAMS)
def test_everyday_programs(target: Target, name: str) -> None:
    assert_same_as_qemu(target, debian_root(target), PROGRAMS[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", MORE_PROGRAMS)
def test_more_programs(target: Target, name: str) -> None:
    Path("build.ninja").write_text("rule say\n  command = echo $out\nbuild word: say\n")
    assert_same_as_qemu(target, debian_root(target, *MORE_PACKAGES), MORE_PROGRAMS[name])


@pytest.mark.slow
def test_a_go_program(target: Target) -> None:
    """qemu-user 7.2 crashes on this one, on ia32 and mipsel."""
    root = debian_root(target, *MORE_PACKAGES)
    profile = record("-L", root, root / "usr/bin/fzf", "--exact", "--filter", "997", stdin=NUMBERS)
    assert sorted(profile.result.stdout.splitlines()) == sorted(
        line for line in NUMBERS.splitlines() if "997" in line)


@pytest.mark.slow
@pytest.mark.parametrize("static", [True, False])
def test_musl(target: Target, static: bool) -> None:
    root = debian_root(target, *MORE_PACKAGES)
    libraries = next(root.glob("usr/lib/*-musl*"))
    loader = next(root.glob("lib/ld-musl-*")).name
    source = Path(__file__).parents[1] / "guests/linux/processes.c"
    link = ["-static"] if static else [f"-Wl,--dynamic-linker=/lib/{loader}"]
    run(*target.compiler(), "-O2", "-D_GNU_SOURCE", "-nostdinc", "-nostdlib", *link,
        f"-isystem{root}/usr/include/{libraries.name}", f"-L{libraries}",
        libraries / ("crt1.o" if static else "Scrt1.o"), libraries / "crti.o", source,
        "-Wl,-(", "-lc", "-lgcc", "-lgcc_eh", "-Wl,-)", libraries / "crtn.o", "-o", "guest")
    assert record("-L", root, "./guest").result.stdout.endswith("became a shell\n")


@pytest.mark.targets("arm64")
def test_ten_deterministic_runs_of_python_agree(target: Target) -> None:
    root = debian_root(target)
    script = PYTHON_THREADS + "print(random.random(), time.time(), hash('text'), id(results))"

    def observe(index: int) -> tuple[str, int, str]:
        profile = record("--deterministic", "-L", root, root / "usr/bin/python3", "-B", "-S", "-c",
                         script, output=f"../{Path.cwd().name}-{index}.gpf",
                         timeout=10 * TIMEOUT_SECONDS)
        return (profile.result.stdout, profile.json()["instructions"],
                profile.report("--format", "folded"))

    with ThreadPoolExecutor(10) as pool:  # all at once, to load the machine
        assert len(set(pool.map(observe, range(10)))) == 1


@pytest.mark.targets("arm64")
def test_a_slow_reader_does_not_change_a_deterministic_run(target: Target) -> None:
    root = debian_root(target)
    Path("noise").write_bytes(random.Random(1).randbytes(3 << 20))
    for name, reader in (("quick", "cat"), ("slow", "{ sleep 0.5; cat; }")):
        run("sh", "-c", f'"$@" | {reader} > /dev/null', "sh", GUESTPROF, "record", "-o", name,
            "--deterministic", "-L", root, root / "usr/bin/zstd", "-1", "-T2", "-c", "noise")
    assert filecmp.cmp("quick", "slow", shallow=False)
