"""Kernel rules on which files a process may read and write."""

import mimetypes
import os
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

from stackroom.seal.seccomp import syscall

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MAKE_DEVICES_OR_SOCKETS = 1 << 6 | 1 << 9 | 1 << 10 | 1 << 11
_READ, _ON_FILES = (
    _EXECUTE | _READ_FILE | _READ_FOLDER,
    _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE,
)
_ALL_THREADS = 8
# What Python and its native libraries read: shared objects, time zones, certificates, and facts about the processor.
_SYSTEM = """/usr /lib /lib32 /lib64 /bin /nix/store /etc/ld.so.cache /etc/localtime /etc/passwd /etc/nsswitch.conf
    /etc/ssl/certs /etc/ssl/openssl.cnf /etc/pki/tls/certs /etc/pki/ca-trust /etc/machine-id /dev/urandom /proc/self
    /proc/cpuinfo /proc/meminfo /proc/stat /sys""".split()


def version() -> int:
    """0 where the kernel has no Landlock."""
    try:
        return syscall(_CREATE, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def apply(read: Iterable[Path], write: Iterable[Path]) -> bool:
    """Says whether every thread is bound. Older kernels bind only this one, and those that it goes on to start."""
    abi = version()
    if sys.platform != "linux" or not abi:
        return False
    handled = (1 << {1: 13, 2: 14}.get(abi, 15)) - 1
    scoped = 3 if abi >= 6 else 0  # no signals or abstract sockets to processes outside
    rules = syscall(_CREATE, struct.pack("QQQ", handled, 0, scoped), 24 if scoped else 8, 0)
    try:
        for paths, access in (
            (read, _READ),
            (write, handled & ~_MAKE_DEVICES_OR_SOCKETS & ~_EXECUTE),
        ):
            for path in paths:
                try:
                    handle = os.open(path, os.O_PATH)
                except OSError:
                    continue
                allowed = access & handled & (~0 if os.path.isdir(path) else _ON_FILES)
                syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", allowed, handle), 0)
                os.close(handle)
        syscall(_RESTRICT, rules, _ALL_THREADS if abi >= 8 else 0)
    finally:
        os.close(rules)
    return abi >= 8 or len(os.listdir("/proc/self/task")) == 1


def python_needs() -> Iterable[Path]:
    named = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    # The first entry of the import path may be the working directory, or the folder of a host's script.
    imports = sys.path if sys.flags.safe_path else sys.path[1:]
    python = (
        sys.prefix,
        sys.base_prefix,
        os.path.realpath(sys.executable),
        str(Path(__file__).parents[1]),
    )
    return map(Path, filter(None, (*_SYSTEM, *mimetypes.knownfiles, *named, *imports, *python)))
