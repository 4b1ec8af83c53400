"""What `make install`, `dist` and `deb` give, used from outside the tree."""

import os
import re
import shlex
import tarfile
from functools import cache
from pathlib import Path

import pytest
from harness import (FIVE_TARGETS, GUESTPROF, ROOT, Result, build_guest, guestprof, parse_folded,
                     run)
from harness.help import commands, examples
from harness.paths import locked

BUILT = GUESTPROF.parent


def make(*arguments: str, status: int = 0) -> Result:
    """Takes the build under test as it is, whatever flags it was made with."""
    with locked(BUILT):
        return run("make", "-s", "-C", ROOT, "--old-file=all",
                   f"BUILD={os.path.relpath(BUILT, ROOT)}", *arguments, status=status)


def files_under(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_works_without_the_tree(program: Path) -> None:
    assert run(program, "--version").stdout == guestprof("--version").stdout
    assert ".deps" not in run("readelf", "--dynamic", program).stdout
    run(program, "record", build_guest(FIVE_TARGETS[0], "split.c"), 5)
    run(program, "report", "-o", "profile.html")
    assert "optimise" in Path("profile.html").read_text()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("installed") / "my tools"
    folder.mkdir()
    (folder / "bin").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    make("install", f"PREFIX={folder}")
    return folder


def test_the_installed_program_writes_a_page(prefix: Path) -> None:
    assert_works_without_the_tree(prefix / "bin/guestprof")


def test_the_examples_build_against_the_installed_library(prefix: Path) -> None:
    def build(name: str, *options: str) -> str:
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", *options, "guestprof",
                                env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout)
        if options:
            flags[flags.index("-lguestprof")] = "-l:libguestprof.a"
        source = prefix / f"share/doc/guestprof/examples/{name}.c"
        run("cc", "-Wall", "-Werror", source, *flags, "-o", name)
        assert ".deps" not in run("ldd", name).stdout
        return f"./{name}"

    # outer has six instructions; inner has two that run 10,000 times, and its return.
    for options in ((), ("--static",)):
        stacks = parse_folded(run(build("attach", *options)).stdout).stacks
        assert stacks == {("outer",): 6, ("outer", "inner"): 20001}

    guest = build_guest(FIVE_TARGETS[0], "split.c")
    assert re.search(r"9\d\.\d+%.* work", run(build("embed"), guest, 50).stdout)


def test_the_man_page_has_all_that_help_has(prefix: Path) -> None:
    page = prefix / "share/man/man1/guestprof.1"
    run("mandoc", "-Tlint", "-Wwarning", page)
    text = re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=200", page).stdout)
    for command in commands():
        shown = guestprof(command, "--help").stdout
        options = re.findall(r"^  (?:-\w, |    )(--\S+)", shown, re.MULTILINE)
        assert [part for part in examples(shown) + options if part not in text] in (
            ["--usage"], ["--help", "--usage"])


def test_uninstall_removes_what_was_installed_and_nothing_else(tmp_path: Path) -> None:
    stage = tmp_path / "a stage"
    where = (f"DESTDIR={stage}", "PREFIX=/opt/tools")
    make("install", *where)
    assert {"bin/guestprof", "include/guestprof/guest.h", "share/zsh/site-functions/_guestprof",
            "share/bash-completion/completions/guestprof"} < files_under(stage / "opt/tools")
    assert str(stage) not in (stage / "opt/tools/lib/pkgconfig/guestprof.pc").read_text()
    (stage / "opt/tools/include/guestprof/mine.h").touch()
    for _ in range(2):
        make("uninstall", *where)
    assert files_under(stage) == {"opt/tools/include/guestprof/mine.h"}
    assert list(stage.rglob("*guestprof*")) == [stage / "opt/tools/include/guestprof"]


def test_a_relative_prefix_is_refused(tmp_path: Path) -> None:
    result = make("install", f"DESTDIR={tmp_path}/", "PREFIX=~/.local", status=2)
    assert "PREFIX must be absolute" in result.stderr
    assert not files_under(tmp_path)


@cache
def version() -> str:
    return guestprof("--version").stdout.split()[1]


def test_the_debian_package(tmp_path: Path) -> None:
    make("deb")
    package = BUILT / f"guestprof_{version()}_amd64.deb"
    assert "libdw1" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--raw-extract", package, "root")
    run("md5sum", "--check", "DEBIAN/md5sums", cwd=tmp_path / "root")
    assert_works_without_the_tree(tmp_path / "root/usr/bin/guestprof")
    for bundle in tmp_path.glob("root/usr/lib/*/guestprof"):
        assert "Redistributions in binary form" in (bundle / "LICENSE.libcapstone").read_text()
        assert "GNU GENERAL PUBLIC LICENSE" in (bundle / "LICENSE.unicorn").read_text()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="a tarball is made from a commit")
def test_the_tarball_holds_the_commit_under_its_version() -> None:
    make("dist")
    with tarfile.open(BUILT / f"guestprof-{version()}.tar.gz") as tarball:
        held = {member.name for member in tarball if not member.isdir()}
    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", cwd=ROOT).stdout.splitlines()
    assert held == {f"guestprof-{version()}/{name}" for name in committed}
    assert f"\n## {version()}" in (ROOT / "CHANGELOG.md").read_text()
