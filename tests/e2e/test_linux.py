"""System calls, threads, signals and processes. The host's kernel says what is right."""

import re
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import (FIVE_TARGETS, GUESTPROF, NATIVE, Profile, Target, build_guest, guestprof,
                     qemu, record, run)

FAMILIES = ("files", "memory", "threads", "signals", "processes", "events")


def linux_guest(target: Target, name: str, static: bool = True) -> Path:
    return build_guest(target, f"linux/{name}.c", "-D_GNU_SOURCE", "-pthread", "-lm", "-latomic",
                       static=static)


def scenes(target: Target) -> Path:
    return linux_guest(target, "scenes", static=False)


def assert_behaves_as_the_kernel(target: Target, family: str, *options: str,
                                 static: bool = True) -> None:
    Path("native").mkdir()
    expected = run(linux_guest(NATIVE, family), cwd=Path("native")).stdout
    # In a forked process, LeakSanitizer takes what the parent's threads held for leaks.
    env = {"LSAN_OPTIONS": "detect_leaks=0"} if family in ("files", "processes") else None
    result = record("--quiet", *options, linux_guest(target, family, static), env=env).result
    assert (result.stdout, result.stderr) == (expected, "")


@pytest.mark.targets(*FIVE_TARGETS)
@pytest.mark.parametrize("family", FAMILIES)
def test_static_guests_behave_as_on_the_kernel(target: Target, family: str) -> None:
    assert_behaves_as_the_kernel(target, family)


@pytest.mark.targets("thumb", "armel")
@pytest.mark.parametrize("family", ["threads", "signals", "processes"])
def test_dynamic_guests_behave_as_on_the_kernel(target: Target, family: str) -> None:
    assert_behaves_as_the_kernel(target, family, static=False)


@pytest.mark.core
@pytest.mark.targets("mips")
@pytest.mark.parametrize("family", FAMILIES)
def test_deterministic_guests_behave_as_on_the_kernel(target: Target, family: str) -> None:
    assert_behaves_as_the_kernel(target, family, "--deterministic")


@pytest.mark.core
@pytest.mark.targets("mips")
@pytest.mark.parametrize("attempt", range(6))
def test_a_fork_inherits_no_lock_from_the_translator(target: Target, tmp_path: Path,
                                                     attempt: int) -> None:
    """Under ASan, whose allocator takes no care over forks, a child would now and then hang."""
    record("--quiet", scenes(target), "many_forks",
           env={"XDG_CACHE_HOME": str(tmp_path / "empty"), "LSAN_OPTIONS": "detect_leaks=0"})
    assert len(list(tmp_path.glob("guestprof*.gpf"))) == 31


@pytest.mark.threads
@pytest.mark.targets("arm64")
def test_threads_are_sampled_on_the_time_clock(target: Target) -> None:
    assert_behaves_as_the_kernel(target, "threads", "--clock", "time", "--period", "100")


@pytest.mark.targets("arm", "arm64", "mips")
def test_cxx_unwinds_through_threads_and_signal_frames(target: Target) -> None:
    guest = build_guest(target, "linux/exceptions.cc", "-pthread", static=False)
    assert guestprof("run", guest).stdout == "from a thread\nunwound\n"


def test_the_kernel_helps_with_counters_and_helpers(target: Target) -> None:
    cycles = int(guestprof("run", "--deterministic", linux_guest(target, "assisted")).stdout)
    assert 1_000_000 < cycles < 1_001_000


@pytest.mark.targets(*FIVE_TARGETS)
def test_a_reused_address_is_named_after_its_new_library(target: Target) -> None:
    plugins = [build_guest(target, "linux/plugin.c", "-shared", "-fPIC", f"-DWORK={name}",
                           name=f"{name}.so") for name in ("first", "other")]
    profile = record(scenes(target), "libraries", plugins[0], plugins[1], plugins[1])
    assert len(set(profile.result.stdout.split())) == 1
    folded = profile.folded()
    assert folded.through("libraries", "enter", "other") == pytest.approx(
        2 * folded.through("libraries", "enter", "first"), rel=0.1)
    assert folded.through("first") > 0


@pytest.mark.targets(*FIVE_TARGETS)
def test_unknown_calls_fail_and_are_listed_once(target: Target) -> None:
    lines = guestprof("run", scenes(target), "unknown_calls").stderr.splitlines()
    assert len(lines) == 1
    assert re.search(r"ENOSYS: io_uring_setup, syscall_4?925$", lines[0])


@pytest.mark.targets(*FIVE_TARGETS)
def test_strace_shows_the_calls_that_qemu_shows(target: Target) -> None:
    guest = build_guest(target, "hello.c")
    ours = guestprof("run", "--strace", guest).stderr
    theirs = qemu(target, "-strace", guest).stderr
    calls = re.compile(r"^\d+ (brk|write|exit_group|getrandom|set_tid_address)\(", re.MULTILINE)
    assert calls.findall(ours) == calls.findall(theirs)
    assert 'write(1, "Hello, world\\n", 13) = 13\n' in ours


@pytest.mark.targets("arm64", "mips")
def test_guestprof_is_out_of_the_guests_reach(target: Target) -> None:
    profile = record(scenes(target), "isolation", Path.cwd())
    assert profile.result.stdout.split() == ["0", "1", "2", "3"]


@pytest.mark.targets(*FIVE_TARGETS)
def test_each_process_leaves_its_own_profile(target: Target) -> None:
    parent = record(scenes(target), "family")
    to_guest, to_host, killed = (
        Profile(next(Path.cwd().glob(f"guestprof*.{pid}*")), parent.result)
        for pid in parent.result.stdout.split())
    spinners = {"in_parent", "in_child", "after_exec"}
    assert spinners & parent.functions().keys() == {"in_parent"}
    assert spinners & to_guest.functions().keys() == {"in_child", "after_exec"}
    assert spinners & to_host.functions().keys() == {"in_child"}
    assert spinners & killed.functions().keys() == {"in_child"}


@pytest.mark.targets("arm64")
@pytest.mark.parametrize("activity, sent, status", [
    ("spin", signal.SIGINT, 130), ("read", signal.SIGTERM, 143), ("read", signal.SIGQUIT, 131),
    ("spin", signal.SIGABRT, 134), ("spin", signal.SIGUSR1, 42), ("write", None, 141)])
def test_signals_from_outside_reach_the_guest_and_keep_the_profile(
        target: Target, activity: str, sent: signal.Signals | None, status: int) -> None:
    command = [str(GUESTPROF), "record", "--timeout=60", str(scenes(target)), "ready_then"]
    with subprocess.Popen([*command, activity], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as process:
        assert process.stdout and process.stdout.readline() == b"ready\n"
        if sent:
            process.send_signal(sent)
        else:
            process.stdout.close()
        assert process.wait() == status
    assert "in_parent" in guestprof("report").stdout


@pytest.mark.targets(*FIVE_TARGETS)
def test_ten_deterministic_runs_agree(target: Target) -> None:
    guest = scenes(target)

    def observe(index: int) -> tuple[str, int, str]:
        profile = record("--deterministic", guest, "chance", output=f"{index}.gpf")
        return (profile.result.stdout, profile.json()["instructions"],
                profile.report("--format", "folded", "--by-thread"))

    with ThreadPoolExecutor(10) as pool:  # all at once, to load the machine
        observations = set(pool.map(observe, range(10)))
    assert len(observations) == 1
    output, _, stacks = observations.pop()
    assert all(name in stacks for name in ("hare", "tortoise", "snail"))
    assert guestprof("run", "--deterministic", guest, "chance").stdout == output
    assert guestprof("run", guest, "chance").stdout != output


@pytest.mark.targets("arm")
def test_a_deterministic_sleep_takes_no_time(target: Target) -> None:
    assert guestprof("run", "--deterministic", scenes(target), "long_sleep").stdout == "86400\n"


@pytest.mark.targets(*FIVE_TARGETS)
@pytest.mark.parametrize("scene, count", [("many_threads", 1000), ("many_mappings", 20000)])
def test_large_numbers_work(target: Target, scene: str, count: int) -> None:
    assert record(scenes(target), scene, count).folded().through(scene) > 0


@pytest.mark.slow
@pytest.mark.targets(*FIVE_TARGETS)
@pytest.mark.parametrize("scene, count", [("many_threads", 1000), ("many_mappings", 10000)])
def test_large_numbers_cost_linear_time(target: Target, scene: str, count: int) -> None:
    guest = scenes(target)

    def seconds(size: int) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        record(guest, scene, size)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    assert seconds(4 * count) < 8 * seconds(count)  # a square would make it 16
