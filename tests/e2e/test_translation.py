"""Translated code and its cache. Unicorn alone says what is right."""

import contextlib
import hashlib
import os
import re
import select
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from harness import (DEBIAN_TARGETS, GUESTPROF, RISING_SECONDS, ROOT, TARGETS, Result, Target,
                     build_guest, debian_root, guestprof, qemu, record, run, target_named)

CRASHED, OUT_OF_TIME = 128 + signal.SIGSEGV, 124
Argument = str | Path


@pytest.fixture(autouse=True)
def cache(private_folders: None, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/guestprof"


def units(cache: Path) -> list[Path]:
    return sorted(cache.glob("*/" + "?" * 32))


def percent_translated(result: Result) -> float:
    found = re.search(r"([\d.]+)% of \d+ instructions ran as translated code", result.stderr)
    assert found, result.stderr
    return float(found[1])


def workload(name: str = "calls", target: str = "arm64") -> Path:
    return build_guest(target_named(target), f"bench/workloads/{name}.c", "-lm")


def observe(*arguments: Argument, status: int = 0) -> tuple[str, str, float]:
    """All that a run shows, and how much of it was translated."""
    result = guestprof("record", "-o", "run.gpf", "--deterministic", "--engine-stats", *arguments,
                       status=status)
    digest = hashlib.sha256(Path("run.gpf").read_bytes()).hexdigest()
    return result.stdout, digest, percent_translated(result)


def assert_engines_agree(*guest: Argument, least_percent: float, status: int = 0,
                         modes: tuple[list[str], ...] = ([], ["--exact"])) -> None:
    expected = [observe(*mode, "--engine", "unicorn", *guest, status=status) for mode in modes]
    assert observe(*modes[0], *guest, status=status)[:2] == expected[0][:2], "cold"
    guestprof("translate", "--deterministic", *guest, status=status, timeout=900)
    for mode, (output, profile, _) in zip(modes, expected):
        warm_output, warm_profile, percent = observe(*mode, *guest, status=status)
        assert warm_output == output, mode
        assert warm_profile == profile, mode
        assert percent >= least_percent, mode


def engines_guest(target: Target) -> Path:
    return build_guest(target, "engines.c", "-D_GNU_SOURCE", "-pthread", "-lm")


def test_threads_floats_unwinding_changed_code_and_a_crash_look_alike(target: Target) -> None:
    assert_engines_agree(engines_guest(target), status=CRASHED, least_percent=70)


# Unicorn 2.0 loses the state of a Thumb IT block at a fault.
@pytest.mark.parametrize("target", [
    pytest.param(target, id=target.name, marks=[pytest.mark.core] * (target.name == "thumb"))
    for target in TARGETS])
def test_a_handler_sees_the_same_registers_at_each_fault(target: Target) -> None:
    assert_engines_agree(engines_guest(target), "faults", least_percent=70, modes=([],))


@pytest.mark.targets("arm64")
def test_a_prologue_across_pages_looks_alike(target: Target) -> None:
    assert_engines_agree(build_guest(target, "arm64_split_prologue.c"), least_percent=90)


def assert_both_engines_print(expected: str, guest: Path, least_percent: float) -> None:
    assert observe("--engine", "unicorn", guest)[0] == expected
    assert_engines_agree(guest, least_percent=least_percent, modes=([],))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 21))
def test_random_c_programs_print_what_they_do_under_qemu(target: Target, seed: int) -> None:
    """The host's compiler may go wrong only on shapes that compiled code has."""
    source = Path("random.c").absolute()
    run("csmith", "--seed", seed * len(TARGETS) + TARGETS.index(target), "--max-funcs", 6,
        "--no-packed-struct", "-o", source)
    guest = build_guest(target, ["repeated.c", source], "-w", ("-O1", "-O2", "-Os")[seed % 3],
                        "-Dmain=generated_main", "-idirafter", "/usr/include/csmith", static=False)
    if guestprof("run", "--max-instructions", "3M", guest, 1, status=None).status == OUT_OF_TIME:
        pytest.skip("this program may never end")
    assert observe("--engine", "unicorn", guest, "300")[0] == qemu(target, guest, "300").stdout
    assert_engines_agree(guest, "300", least_percent=80)


def test_floating_point_flags_are_qemus(target: Target) -> None:
    guest = build_guest(target, "float_flags.c", "-lm")
    assert_both_engines_print(qemu(target, guest).stdout, guest, least_percent=50)


@pytest.mark.targets("ia32")
def test_sse_flags_are_qemus(target: Target) -> None:
    guest = build_guest(target, "float_flags.c", "-lm", "-msse2", "-mfpmath=sse")
    assert_both_engines_print(qemu(target, guest).stdout, guest, least_percent=50)


@pytest.mark.core
@pytest.mark.targets("ia32", "arm64")
def test_what_unicorn_gets_wrong_is_right_on_both_engines(target: Target) -> None:
    guest = build_guest(target, f"flaws/{target.isa}.c")
    assert_both_engines_print("done\n", guest, least_percent=50)


@pytest.mark.slow
@pytest.mark.targets(*DEBIAN_TARGETS)
@pytest.mark.parametrize("command", [
    ["lua5.4", ROOT / "bench/scripts/inventory.lua", "10"],
    ["sqlite3", ":memory:", ".parameter set @percent 10", f".read {ROOT}/bench/scripts/orders.sql"],
    ["xz", "-T2", "--block-size=20000", "-c", ROOT / "include/guestprof/guestprof.h"],
    ["python3", "-I", "-S", ROOT / "bench/scripts/routes.py", "10"],
], ids=lambda command: str(command[0]))
def test_debians_programs_look_alike(target: Target, command: list[Argument]) -> None:
    root = debian_root(target)
    guest: list[Argument] = ["-L", root, root / "usr/bin" / command[0], *command[1:]]
    guestprof("run", "--engine", "unicorn", *guest)  # python3's first run writes its .pyc files
    assert_engines_agree(*guest, least_percent=90)


@pytest.mark.core
@pytest.mark.threads
def test_hot_code_is_translated_unasked_and_kept(cache: Path) -> None:
    guest = workload()
    expected = qemu(target_named("arm64"), guest, 5).stdout
    for scale in (5, 20, 100, 400):  # until a run outlasts the compiler, however busy the host is
        guestprof("run", guest, scale)
        if units(cache):
            break
    result = guestprof("run", "--engine-stats", guest, 5)
    assert (result.stdout, percent_translated(result) > 20) == (expected, True)
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
               for path in [cache, *cache.rglob("*")])


def test_the_limit_is_exact_in_translated_code() -> None:
    guest = workload()
    guestprof("translate", "--sampled-only", guest, 1)
    limit: list[Argument] = ["--max-instructions", "2000003", guest, "1"]
    expected = observe("--engine", "unicorn", *limit, status=124)
    assert observe(*limit, status=124)[:2] == expected[:2]
    profile = record("--clock", "time", "--period", "1", guest, 1)
    assert profile.result.stdout == guestprof("run", guest, 1).stdout


def test_a_damaged_unit_is_dropped_and_rebuilt(cache: Path) -> None:
    guest = workload()
    expected = guestprof("translate", "--sampled-only", guest, 1).stdout
    [unit] = units(cache)
    sound = unit.read_bytes()
    for damaged in (b"", sound[:len(sound) // 2], sound[:200] + b"\xcc" * (len(sound) - 200)):
        unit.write_bytes(damaged)
        result = guestprof("run", "--engine-stats", "--max-instructions", "1e6", guest, 1,
                           status=124)
        assert (percent_translated(result), unit.exists()) == (0, False)
    assert guestprof("translate", "--sampled-only", guest, 1).stdout == expected
    assert unit.read_bytes() == sound


def test_libc_is_translated_once_for_all_programs(cache: Path) -> None:
    target = target_named("arm64")
    first, second = (build_guest(target, "bench/workloads/strings.c", level, static=False)
                     for level in ("-O1", "-O2"))
    guestprof("translate", "--sampled-only", first, 1)
    result = guestprof("run", "--engine-stats", second, 1)
    assert result.stdout == qemu(target, second, 1).stdout
    assert 20 < percent_translated(result) < 99.9


def test_translating_again_joins_new_paths_to_old_ones(target: Target) -> None:
    guest = build_guest(target, "shapes.c", "-O1", "-fno-if-conversion", "-fno-if-conversion2")
    for mask in ("0x0f0f", "0xffff"):
        guestprof("translate", "--sampled-only", guest, mask)
        warm = observe(guest, mask)
        assert warm[:2] == observe("--engine", "unicorn", guest, mask)[:2]
        assert warm[0] == qemu(target, guest, mask).stdout and warm[2] > 99


def test_without_a_compiler_all_runs_on_unicorn(cache: Path) -> None:
    guest, bare = workload(), {"PATH": "/nonexistent"}
    result = guestprof("run", guest, 5, env=bare)
    assert (result.stdout, result.stderr) == (qemu(target_named("arm64"), guest, 5).stdout, "")
    assert "cannot run gcc" in guestprof("translate", guest, 1, env=bare, status=125).stderr
    assert not list(cache.iterdir())


def test_an_old_compiler_is_named(tmp_path: Path) -> None:
    compiler = tmp_path / "bin/gcc"
    compiler.parent.mkdir()
    compiler.write_text(f'#!/bin/sh\nexec {shutil.which("gcc")} -U__GNUC__ -D__GNUC__=12 "$@"\n')
    compiler.chmod(0o755)
    result = guestprof("translate", workload(), 1, status=125,
                       env={"PATH": f"{compiler.parent}:{os.environ['PATH']}"})
    assert "needs GCC 16" in result.stderr


def test_no_compiler_outlives_the_run(cache: Path, tmp_path: Path) -> None:
    compiler = tmp_path / "bin/gcc"
    compiler.parent.mkdir()
    compiler.write_text(f"#!/bin/sh\nsleep 100 &\ncd {tmp_path}\n"
                        "echo $! > pid && mv pid started\nwait\n")
    compiler.chmod(0o755)
    for seconds in RISING_SECONDS:
        guestprof("run", f"--timeout={seconds}", workload(), 100000, status=124,
                  timeout=seconds + 30, env={"PATH": f"{compiler.parent}:{os.environ['PATH']}"})
        if Path("started").exists():
            break
    with contextlib.suppress(ProcessLookupError):  # once killed, it still needs the CPU to die
        assert select.select([os.pidfd_open(int(Path("started").read_text()))], [], [], 30)[0]
    assert not list(cache.iterdir())


def test_a_kill_while_compiling_leaves_a_sound_cache(cache: Path, tmp_path: Path) -> None:
    """The compiler has written half a unit when it kills guestprof."""
    compiler, guest = tmp_path / "bin/gcc", workload()
    compiler.parent.mkdir()
    compiler.write_text("#!/bin/sh\necho half > unit\nkill -KILL $PPID\n")
    compiler.chmod(0o755)
    guestprof("translate", "--sampled-only", guest, 1, status=None,
              env={"PATH": f"{compiler.parent}:{os.environ['PATH']}"})
    abandoned = list(cache.glob("work-*"))
    assert abandoned and not units(cache)
    for folder in abandoned:
        os.utime(folder, (0, 0))
    guestprof("translate", "--sampled-only", guest, 1)
    result = guestprof("run", "--engine-stats", guest, 1)
    assert result.stdout == qemu(target_named("arm64"), guest, 1).stdout
    assert percent_translated(result) > 99
    assert not list(cache.glob("work-*"))


def test_runs_side_by_side_share_the_cache(cache: Path) -> None:
    guest = workload()
    runs = [subprocess.Popen([GUESTPROF, "translate", "--sampled-only", guest, "1"],
                             stdout=subprocess.PIPE, text=True) for _ in range(3)]
    expected = qemu(target_named("arm64"), guest, 1).stdout
    assert [(each.communicate()[0], each.returncode) for each in runs] == [(expected, 0)] * 3
    assert percent_translated(guestprof("run", "--engine-stats", guest, 1)) > 99


def test_what_was_used_longest_ago_makes_room(cache: Path) -> None:
    folders = [cache / (digit * 32) for digit in "12"]
    for age, folder in zip((2000, 1000), folders):
        folder.mkdir(parents=True, mode=0o700)
        with (folder / "unit").open("wb") as sparse:
            sparse.truncate(300 << 20)
        os.utime(folder, (0, folder.stat().st_mtime - age))
    cache.chmod(0o700)
    guestprof("translate", "--sampled-only", workload(), 1)
    assert [folder.exists() for folder in folders] == [False, True]


def test_a_cache_that_others_can_write_is_not_used(cache: Path) -> None:
    guestprof("translate", "--sampled-only", workload(), 1)
    cache.chmod(0o777)
    assert percent_translated(guestprof("run", "--engine-stats", workload(), 1)) == 0
    assert "others can write" in guestprof("translate", workload(), 1, status=125).stderr


def test_a_functions_c_is_printed_and_holds_no_guest_text(target: Target) -> None:
    guest = build_guest(target, "hello.c")
    output = guestprof("translate", "--print-c", "main", guest).stdout
    source = output.removeprefix(qemu(target, guest).stdout)
    assert "ENTRY(at_" in source and "main" not in source
    run("gcc", "-xc", "-", "-fsyntax-only", "-march=x86-64-v3", "-w", stdin=source)
    assert "absent" in guestprof("translate", "--print-c", "absent", guest, status=125).stderr
