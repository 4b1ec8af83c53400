"""Bare ELF files, semihosting and Cortex-M, against qemu-system-arm and the true stack."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import RISING_SECONDS, Target, build_guest, guestprof, record, run
from harness.firmware import build_firmware, qemu_system
from harness.paths import GUESTPROF

COLLECTED = ("-ffunction-sections", "-Wl,--gc-sections", "-fno-math-errno", "-lm")
DEVICES = ("--constant", "0x40000000:64K=0x80", "--console", "0x40001004")
SEGV = 139


def assert_verifies(*arguments: str | Path) -> None:
    guestprof("verify", "--json", "found.json", *arguments, status=None)
    found = json.loads(Path("found.json").read_text())
    assert found["right"] == found["checked"] > 0, found


@pytest.mark.parametrize("cpu, libc", [
    ("arm926ej-s", "newlib"), ("cortex-m0", "newlib"), ("cortex-m3", "picolibc"),
    pytest.param("cortex-m4", "newlib", marks=pytest.mark.core), ("cortex-m7", "picolibc")])
def test_printf(cpu: str, libc: str) -> None:
    primes = build_firmware(cpu, "bare/primes.c", libc=libc)
    printed = guestprof("run", primes, "5000").stdout
    assert printed == qemu_system(cpu, primes, "5000").stdout
    assert printed == "669 primes below 5000, or 13.38%\n"
    assert_verifies(primes, "20000")


@pytest.mark.parametrize("cpu, libc", [("cortex-m3", "newlib"), ("cortex-m3", "picolibc")])
def test_semihosting(cpu: str, libc: str) -> None:
    guest = build_firmware(cpu, "bare/files.c", libc=libc)
    result = guestprof("run", guest, "word", status=42)
    expected = qemu_system(cpu, guest, "word")
    assert (result.stdout, result.status) == (expected.stdout, expected.status)
    assert "second line" in result.stdout


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m3", "cortex-m7", "cortex-m33",
                                 pytest.param("cortex-m4", marks=pytest.mark.core)])
def test_exceptions(cpu: str) -> None:
    guest = build_firmware(cpu, "bare/arm_exceptions.c", *COLLECTED)
    twin = "cortex-m7" if cpu == "cortex-m33" else cpu
    expected = qemu_system(twin, build_firmware(twin, "bare/arm_exceptions.c", *COLLECTED))
    assert guestprof("run", guest, status=3).stdout == expected.stdout
    assert "nested: .(r)" in expected.stdout
    assert_verifies(guest)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_handler_leads_to_its_thread_on_the_process_stack(level: str) -> None:
    guest = build_firmware("cortex-m3", "bare/arm_exceptions.c", level, *COLLECTED)
    for how in (["--exact"], ["--period", "20"]):
        folded = record(*how, guest, status=3).folded("--no-inlined")
        assert folded.ending_in("thread", "ask_supervisor", "[exception]", "svc_handler", "serve")
        assert folded.truncated == 0


def test_discarded_functions_at_address_0_are_ignored() -> None:
    guest = build_firmware("cortex-m3", "bare/arm_exceptions.c", "-O2", *COLLECTED)
    assert "pc=00000000.." in run("arm-none-eabi-readelf", "-wf", guest).stdout
    assert "discarded" not in record("--exact", guest, status=3).report("--format", "folded")
    assert_verifies(guest)


@pytest.mark.core
def test_scheduler() -> None:
    guest = build_firmware("cortex-m4", "bare/scheduler.c", "-DROUNDS=3000")
    profile = record("--exact", guest)
    assert profile.result.stdout == qemu_system("cortex-m4", guest).stdout
    assert "took turns" in profile.result.stdout
    functions = profile.functions()
    assert (functions["leibniz_term"]["calls"], functions["basel_term"]["calls"]) == (3000, 9000)
    stacks = profile.folded("--thread", "basel_task", "--no-inlined").stacks
    assert {stack[0] for stack in stacks} == {"basel_task"}
    assert ("basel_task", "basel_term", "[exception]", "pendsv_handler", "choose_task") in stacks \
        or ("basel_task", "[exception]", "pendsv_handler", "choose_task") in stacks
    assert_verifies(guest)


def test_engines_agree(tmp_path: Path) -> None:
    guest = build_firmware("cortex-m4", "bare/scheduler.c", "-DROUNDS=100000")
    cache = {"XDG_CACHE_HOME": str(tmp_path)}
    guestprof("translate", guest, env=cache)
    for how in (["--exact"], ["--period", "97"]):
        slow = record(*how, "--engine", "unicorn", guest, output="slow.gpf", env=cache)
        fast = record(*how, "--engine-stats", guest, output="fast.gpf", env=cache)
        assert float(re.findall(r"([\d.]+)% of \d+ instructions", fast.result.stderr)[0]) > 90
        assert fast.result.stdout == slow.result.stdout
        assert fast.json()["instructions"] == slow.json()["instructions"]
        assert fast.folded() == slow.folded()


@pytest.mark.core
def test_clocks_count_instructions_and_devices_follow_options() -> None:
    guest = build_firmware("cortex-m3", "bare/arm_clocks.c")
    profile = record("--exact", *DEVICES, guest)
    assert profile.result.stdout == "8 -8\nslept 10000\nsent\n"
    assert "waits for an interrupt" in profile.result.stderr
    assert profile.json()["instructions"] < 100_000


def test_an_unmapped_device_is_explained() -> None:
    told = guestprof("run", build_firmware("cortex-m3", "bare/arm_clocks.c"), status=SEGV).stderr
    for part in ("read of 0x40001000", "ldr", " send", " main", "--constant 0x40001000:4K"):
        assert part in told


@pytest.mark.parametrize("option, values, status", [
    ("--until", ["send"], 0), ("--max-instructions", [200000], 124),
    ("--timeout", RISING_SECONDS, 124)])
def test_an_endless_loop_is_stopped_with_its_profile(option: str, values: list[object],
                                                     status: int) -> None:
    guest = build_firmware("cortex-m3", "bare/arm_clocks.c")
    assert any(record("--period", 100, "--constant", "0x40001000:4", f"{option}={value}", guest,
                      status=status).folded().through("main") for value in values)


def test_ctrl_c_keeps_the_profile() -> None:
    guest = build_firmware("cortex-m3", "bare/arm_clocks.c")
    command = [GUESTPROF, "record", "--timeout", "60", "--constant", "0x40001000:4", guest]
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline() == b"8 -8\n"
        process.send_signal(signal.SIGINT)
        assert process.wait() == 128 + signal.SIGINT
    assert ";main" in guestprof("report", "--format", "folded").stdout


@pytest.mark.parametrize("kind", ["binary", "ihex", "srec"])
def test_an_image_runs_as_its_elf_file_does(kind: str) -> None:
    elf = build_firmware("cortex-m4", "bare/scheduler.c", "-DROUNDS=3000")
    run("arm-none-eabi-objcopy", "-O", kind, elf, "image")
    Path("names.txt").write_text(run("arm-none-eabi-nm", "-S", elf).stdout)
    base = ["--base", "0"] if kind == "binary" else []
    expected = record("--exact", elf, output="elf.gpf")
    for names in (["--symbols", str(elf)], ["--cpu", "cortex-m4", "--symbols", "names.txt"]):
        profile = record("--exact", *base, *names, "image")
        assert profile.result.stdout == expected.result.stdout
        assert profile.functions()["basel_term"]["calls"] == 9000


@pytest.mark.core
def test_system_instructions_and_a_console(target: Target) -> None:
    address = "0x80010000" if "mips" in target.isa else "0"
    flags = ["-mno-abicalls"] if "mips" in target.isa else []
    guest = build_guest(target, "bare/system.c", "-nostdlib", "-fno-pic", "-no-pie", *flags,
                        f"-Wl,-e,boot,--build-id=none,-N,-Ttext={address}")
    assert guestprof("run", "--console", "0x10000000", guest).stdout == "ok"
    assert_verifies("--console", "0x10000000", guest)
    if target.isa != "arm64":
        assert "--memory 0x10000000" in guestprof("run", guest, status=SEGV).stderr


def test_explain_and_trace_cross_an_exception() -> None:
    guest = build_firmware("cortex-m3", "bare/arm_exceptions.c", "-O2", *COLLECTED)
    result = guestprof("explain", "--at", "serve", guest)
    assert "ask_supervisor" in result.stdout + result.stderr
    guestprof("trace", "--calls", "-o", "calls.txt", guest, status=3)
    assert "irq1_handler" in Path("calls.txt").read_text()
