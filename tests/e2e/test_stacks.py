"""Walked stacks, against what the guests' sources say they must be."""

import shutil
from pathlib import Path

import pytest

from harness import Folded, Target, build_guest, record, run

NO_TABLES = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")

# Who calls whom in stacks/shapes.c.
SHAPES = {
    "main": {"light_caller", "heavy_caller", "other_mode", "shrink_wrapped", "with_switch",
             "with_structure", "with_alloca", "with_array", "realigned", "huge_frame",
             "with_computed_goto", "neighbour", "ends_in_call"},
    "light_caller": {"leaf"},
    "heavy_caller": {"leaf"},
    "other_mode": {"same_mode"},
    "with_switch": {"variadic", "touch", "shrink_wrapped"},
    "with_structure": {"make_pair", "touch"},
    "ends_in_call": {"finish"},
    "finish": {"leaf"},
    **{name: {"touch"} for name in (
        "same_mode", "shrink_wrapped", "with_alloca", "with_array", "realigned", "huge_frame",
        "variadic", "with_computed_goto", "neighbour")},
}
SHAPE_CALLS = {(caller, callee) for caller, callees in SHAPES.items() for callee in callees}
SHAPE_NAMES = {name for call in SHAPE_CALLS for name in call}


def every_stack(*arguments: str | Path) -> Folded:
    """The stack at each instruction of a run, none of which may be cut short."""
    folded = record("--period", 1, *arguments).folded()
    assert [stack for stack in folded.stacks if stack[0] == "[truncated]"] == []
    return folded


def callers_of(folded: Folded, leaf: str, root: str = "main") -> set[tuple[str, ...]]:
    """The stacks that end in `leaf`, from `root` on if they have it."""
    return {stack[stack.index(root) if root in stack else 0:]
            for stack in folded.stacks if stack[-1] == leaf}


def check_shapes(folded: Folded) -> None:
    seen = {call for stack in folded.stacks for call in zip(stack, stack[1:])
            if call[1] in SHAPE_NAMES - {"main"}}
    assert seen == SHAPE_CALLS
    light, heavy = (folded.ending_in(name, "leaf") for name in ("light_caller", "heavy_caller"))
    assert heavy / light == pytest.approx(3, rel=0.05)


def strip(target: Target, guest: Path) -> Path:
    stripped = Path(shutil.copy(guest, "."))
    run(target.tool("strip"), stripped)
    return stripped.absolute()


@pytest.mark.parametrize("compiler, flags", [
    pytest.param("gcc", ("-O2",), id="gcc", marks=pytest.mark.core),
    pytest.param("gcc", ("-O0", *NO_TABLES), id="gcc-O0-no-tables"),
    pytest.param("clang", ("-O2",), id="clang"),
    pytest.param("clang", ("-Os", *NO_TABLES), id="clang-Os-no-tables"),
])
def test_every_shape_of_frame(target: Target, compiler: str, flags: tuple[str, ...]) -> None:
    check_shapes(every_stack(build_guest(target, "stacks/shapes.c", *flags, compiler=compiler)))


def test_stripped_code_is_named_by_its_function_starts(target: Target) -> None:
    guest = build_guest(target, "stacks/shapes.c", *NO_TABLES, static=False)
    symbols = [line.split() for line in run(target.tool("nm"), guest).stdout.splitlines()]
    mode_bit = 1 if target.isa == "arm" else 0
    names = {f"shapes+{int(fields[0], 16) & ~mode_bit:#x}": fields[2]
             for fields in symbols if fields[-1] in SHAPE_NAMES}
    folded = every_stack(strip(target, guest))
    check_shapes(Folded({tuple(names.get(frame, frame) for frame in stack): weight
                         for stack, weight in folded.stacks.items()}))


@pytest.mark.targets("arm64")
def test_signed_return_addresses(target: Target) -> None:
    guest = build_guest(target, "stacks/shapes.c", "-mbranch-protection=standard")
    check_shapes(every_stack(guest))


def transfers(target: Target, way: str, static: bool = False) -> Folded:
    guest = build_guest(target, "stacks/transfers.c", static=static)
    return record("--period", 1, guest, way).folded()


@pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])
def test_signal_that_interrupts_a_leaf(target: Target, static: bool) -> None:
    stacks = callers_of(transfers(target, "signal", static), "work")
    # The frame between the leaf and the handler is the trampoline, whatever it is called.
    assert {stack[:3] + stack[4:] for stack in stacks} == {
        ("main", "take_signal", "faulting_leaf", "handler", "work")}


def test_depth_is_true_again_after_longjmp(target: Target) -> None:
    assert callers_of(transfers(target, "longjmp"), "work") == {
        ("main", "jump_often", "work"), ("main", "jump_often", *["descend"] * 20, "work")}


def test_tail_calls_leave_no_frame(target: Target) -> None:
    assert callers_of(transfers(target, "tail"), "work") == {("main", "work")}


def test_coroutine_has_a_whole_stack_of_its_own(target: Target) -> None:
    stacks = callers_of(transfers(target, "coroutine"), "work")
    own, = stacks - {("main", "switch_stacks", "work")}
    assert len(stacks) == 2 and own[1:] == ("coroutine", "work") and own[0] != "[truncated]"


def test_callback_from_the_stripped_c_library(target: Target) -> None:
    stacks = callers_of(transfers(target, "qsort"), "work")
    assert {(stack[0], stack[-2]) for stack in stacks} == {("main", "compare")}


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_calls_through_the_plt_and_a_library_without_tables(target: Target, binding: str) -> None:
    library = build_guest(target, "stacks/library.c", "-shared", "-fPIC", "-s", *NO_TABLES,
                          name="librelay.so")
    # Position-independent MIPS code calls through the GOT, with no PLT.
    plt = ["-no-pie", "-fno-pic", "-mplt"] if target.isa.startswith("mips") else []
    folded = every_stack(build_guest(target, "stacks/caller.c", library, f"-Wl,-z,{binding}", *plt,
                                     static=False))
    assert callers_of(folded, "relay@plt") == {("main", "relay@plt")}
    stack, = callers_of(folded, "callback")
    assert stack[:2] == ("main", "relay") and stack[2].startswith("librelay.so+0x")
    assert len(stack) == 4


def test_eh_frame_linked_with_debug_frame(target: Target) -> None:
    library = build_guest(target, "stacks/library.c", "-c", *NO_TABLES[1:], name="library.o")
    assert ".debug_frame" in run(target.tool("readelf"), "-S", library).stdout
    guest = build_guest(target, "stacks/caller.c", "-fasynchronous-unwind-tables", library)
    folded = record("--period", 1, "--walker", "cfi", guest).folded()
    assert callers_of(folded, "callback") == {("main", "relay", "hidden_relay", "callback")}


@pytest.mark.targets("arm", "thumb")
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_exidx_alone(target: Target, compiler: str) -> None:
    guest = build_guest(target, "stacks/shapes.c", "-g0", "-funwind-tables", compiler=compiler)
    folded = record("--period", 1, "--walker", "exidx", guest).folded()
    assert callers_of(folded, "leaf") == {
        ("main", "light_caller", "leaf"), ("main", "heavy_caller", "leaf"),
        ("main", "ends_in_call", "finish", "leaf")}


@pytest.mark.targets("ia32", "arm", "arm64")
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_frame_pointers_alone(target: Target, compiler: str) -> None:
    guest = build_guest(target, ["stacks/caller.c", "stacks/library.c"], "-O0",
                        "-fno-omit-frame-pointer",
                        *["-mno-omit-leaf-frame-pointer"] * (compiler == "clang"),
                        compiler=compiler)
    folded = record("--period", 1, "--walker", "fp", guest).folded()
    whole = folded.ending_in("main", "relay", "hidden_relay", "callback")
    assert whole > 0.9 * folded.ending_in("callback")  # but for its prologue and epilogue


def test_generated_code_that_is_rewritten(target: Target) -> None:
    folded = every_stack(build_guest(target, "stacks/generated.c"))
    stack, = callers_of(folded, "callback")
    assert stack[:2] == ("main", "run") and len(stack) == 4


@pytest.mark.targets("arm", "thumb")
def test_lost_return_address_is_inferred_only_where_one_call_fits(target: Target) -> None:
    guest = build_guest(target, "stacks/lost_link.c", compiler="clang")
    assert callers_of(every_stack(guest), "leaf") == {
        ("main", "from_one_place", "forgetful", "relay", "leaf")}

    folded = record("--period", 1, guest, "again").folded()
    assert callers_of(folded, "leaf") == {("[truncated]", "forgetful", "relay", "leaf")}
    assert folded.ending_in("[truncated]", "forgetful") >= 200
    assert folded.through("relay", "forgetful") == folded.through("forgetful", "forgetful") == 0


@pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])
def test_no_caller_goes_missing_while_an_exception_unwinds(target: Target, static: bool) -> None:
    guest = build_guest(target, "stacks/throw.cc", "-O0", "-g0", "-fno-omit-frame-pointer",
                        static=static)
    folded = record("--period", 1, guest).folded()
    go_between = ["__cxa_end_cleanup"] if target.isa == "arm" else []
    chains = {"_Unwind_RaiseException": ("main", "catcher", "cleaner", "thrower", "__cxa_throw"),
              "_Unwind_Resume": ("main", "catcher", "cleaner", *go_between)}
    for unwinder, chain in chains.items():
        # In its last few instructions, the old stack is gone.
        assert folded.through(*chain, unwinder) > 0.995 * folded.through(unwinder)
