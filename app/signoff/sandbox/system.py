"""The system's folders that the sandbox sees. They are listed: a read-only mount hides no secret and no socket."""

import fnmatch
import os
import re
import stat
from pathlib import Path

from signoff.sandbox.mounts import Kind, Mounts

OWN_FOLDER = Path("/run/signoff")
"""Where files of signoff's are, inside."""
# Not `src`, `etc` or `var`, where projects, secrets and databases lie.
_OF_USR = "bin sbin lib lib32 lib64 libx32 libexec include share games *-linux-* *-mingw32"
# Not `profile`: it resets PATH, so a login shell would lose the user's toolchains.
_OF_ETC = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d ld-musl-* localtime timezone locale.alias locale.conf os-release
    *-release debian_version mime.types magic protocols services shells inputrc terminfo fonts ImageMagick-* papersize
    ca-certificates ca-certificates.conf crypto-policies python python2* python3* perl java java-* jvm maven R mono php
    texmf clang gdb vim vimrc nanorc emacs groff manpath.config man_db.conf bash_completion bash_completion.d
"""
_OTHERS = """
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/ca-bundle.pem /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/pki/java
    /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /var/lib/ca-certificates /var/lib/gems
    /var/lib/texmf /var/cache/fontconfig /nix/store /gnu/store /sys/devices/system/cpu
"""
PROGRAM_FOLDERS = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/nix", "/gnu")))
# The owner of these needs no capability to write them, and root is their owner.
_KERNEL_SETTINGS = "sys sysrq-trigger irq bus fs acpi asound scsi driver dynamic_debug latency_stats"


def show_programs(mounts: Mounts) -> None:
    """Enough for a program to run."""
    mounts.add(Kind.EMPTY, Path("/tmp"))
    mounts.add(Kind.EMPTY, Path("/run"))
    mounts.show(Path("/etc/ld.so.cache"))
    for folder in ("/", "/usr", "/usr/local"):
        for path in _matching(folder, _OF_USR):
            mounts.show(path)
    for store in ("/nix/store", "/gnu/store"):
        mounts.show(Path(store))


def show_system(mounts: Mounts) -> None:
    show_programs(mounts)
    for path in (*_matching("/etc", _OF_ETC), *map(Path, _OTHERS.split())):
        if (real := mounts.show(path)) and real.parts[1] == "etc":
            _hide_what_is_private(mounts, real)


def kernel_arguments() -> list[str]:
    arguments = ["--dev", "/dev", "--proc", "/proc"]
    for name in _KERNEL_SETTINGS.split():
        arguments += ["--ro-bind" if name == "sys" else "--ro-bind-try", f"/proc/{name}", f"/proc/{name}"]
    return arguments


def _matching(folder: str, patterns: str) -> list[Path]:
    wanted = re.compile("|".join(map(fnmatch.translate, patterns.split())))
    return [Path(folder, name) for name in os.listdir(folder) if wanted.match(name)] if os.path.isdir(folder) else []


def _hide_what_is_private(mounts: Mounts, path: Path) -> None:
    """Root needs no capability to read its own files either."""
    try:
        mode = path.lstat().st_mode
        if not mode & stat.S_IROTH or stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode):
            mounts.hide(path)
        elif stat.S_ISDIR(mode):
            for entry in list(os.scandir(path)):
                if not entry.is_symlink():
                    _hide_what_is_private(mounts, Path(entry.path))
    except OSError:
        mounts.hide(path)
