"""Debian's own builds of real programs for a target, fetched through the host's apt sources."""

import os
import platform
import tempfile
from pathlib import Path
from unittest import SkipTest

from .paths import BUILD, locked
from .process import run
from .targets import Target

PACKAGES = ("busybox", "lua5.4", "sqlite3", "xz-utils", "zstd", "python3")
DOWNLOAD_SECONDS = 600


def download(port: str, packages: list[str], scratch: Path) -> list[Path]:
    """Fetches packages with all that they depend on. The host's apt state is left alone."""
    if platform.freedesktop_os_release()["ID"] != "debian":
        raise SkipTest("Debian's programs come from the apt sources of a Debian host")
    for folder in ("lists", "archives"):
        (scratch / folder / "partial").mkdir(parents=True)
    settings = {
        "APT::Architecture": port,
        "APT::Architectures": port,
        "APT::Install-Recommends": "false",
        "APT::Update::Error-Mode": "any",
        "Debug::NoLocking": "true",
        "Dir::Cache": scratch,
        "Dir::State::lists": scratch / "lists",
        "Dir::State::status": os.devnull,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update", timeout=DOWNLOAD_SECONDS)
    if not any(scratch.glob(f"lists/*binary-{port}_Packages*")):
        raise SkipTest(f"this release of Debian has no {port} port")
    run(*apt, "install", "--download-only", *packages, timeout=DOWNLOAD_SECONDS)
    return sorted((scratch / "archives").glob("*.deb"))


def keep_links_inside(root: Path) -> None:
    """Makes absolute links relative, since the host would resolve them in its own tree."""
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        destination = link.readlink()
        if destination.is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / destination.relative_to("/"), link.parent))


def debian_root(target: Target, *extra_packages: str) -> Path:
    """A sysroot that holds PACKAGES and `extra_packages`, for `-L`.

    It is kept under build/debian, or the folder that $GUESTPROF_DEBIAN names. Where the
    host's apt sources lack the port, the test is skipped.
    """
    if not target.debian_port:
        raise SkipTest(f"Debian has no port for {target}")
    cache = Path(os.environ.get("GUESTPROF_DEBIAN", BUILD / "debian")).resolve()
    port = "arm" if target.name == "thumb" else target.name
    root = cache / "+".join((port, *extra_packages))
    with locked(root):
        if not (root / ".complete").exists():
            with tempfile.TemporaryDirectory() as scratch:
                packages = [*PACKAGES, *extra_packages]
                for archive in download(target.debian_port, packages, Path(scratch)):
                    run("dpkg-deb", "--extract", archive, root)
            keep_links_inside(root)
            (root / ".complete").touch()
    return root
