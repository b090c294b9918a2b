"""Kernel rules on which files a process may read and write.

The constants are those of linux/landlock.h. Each version of Landlock can deny more than the last.
"""

import importlib
import mimetypes
import os
import re
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stackroom.seal.denying.ecryptfs import with_those_beneath
from stackroom.seal.denying.seccomp import syscall

# System calls, which have the same numbers on every architecture, and their flags.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_FOR_VERSION = 1
_RULE_FOR_PATH = 1
_ON_ALL_THREADS = 8

# Rights.
_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_FOLDER = 1 << 3
_MAKE_CHARACTER_DEVICE = 1 << 6
_MAKE_SOCKET = 1 << 9
_MAKE_PIPE = 1 << 10
_MAKE_BLOCK_DEVICE = 1 << 11
_MOVE_BETWEEN_FOLDERS = 1 << 13
_TRUNCATE = 1 << 14

_RIGHTS_OF_VERSION_1 = (1 << 13) - 1
_RIGHTS_TO_READ = _EXECUTE | _READ_FILE | _READ_FOLDER
_RIGHTS_ON_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_NEVER_WHERE_WRITABLE = (
    _EXECUTE | _MAKE_CHARACTER_DEVICE | _MAKE_SOCKET | _MAKE_PIPE | _MAKE_BLOCK_DEVICE
)

# What can be kept from reaching processes outside the seal.
_SCOPE_ABSTRACT_SOCKETS = 1 << 0
_SCOPE_SIGNALS = 1 << 1

_FIRST_VERSION_WITH_SCOPES = 6
_FIRST_VERSION_FOR_ALL_THREADS = 8

_MODULES_WITH_LIBRARIES = ("_sqlite3", "_ssl", "_bz2", "_lzma", "_uuid", "pyexpat", "zlib")
_library_name = re.compile(r"\.so(\.\d+)*$")

# What Python and its native libraries read.
_SYSTEM_PATHS = (
    # Programs and shared objects.
    "/usr",
    "/lib",
    "/lib32",
    "/lib64",
    "/bin",
    "/nix/store",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/etc/ld.so.cache",
    # The time zone, the user's name and the machine's identity.
    "/etc/localtime",
    "/etc/passwd",
    "/etc/nsswitch.conf",
    "/etc/machine-id",
    # Certificates and randomness.
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
    "/dev/urandom",
    # Facts about the process, the processor and the memory.
    "/proc/self",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/stat",
    "/sys",
)


def version() -> int | None:
    """The kernel's version of Landlock, or None if it has none."""
    if sys.platform != "linux":
        return None
    try:
        return syscall(_CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return None


def apply(read: Iterable[Path], write: Iterable[Path]) -> bool:
    """Denies every file except those at or below the given paths.

    Returns whether every thread is bound. Older kernels bind only the calling thread, and those
    that it goes on to start.
    """
    abi = version()
    if abi is None:
        return False
    binds_all_threads = abi >= _FIRST_VERSION_FOR_ALL_THREADS
    all_rights = _known_rights(abi)
    ruleset = _create_ruleset(abi, all_rights)
    try:
        for path in with_those_beneath(read):
            _allow(ruleset, path, _RIGHTS_TO_READ)
        for path in with_those_beneath(write):
            _allow(ruleset, path, all_rights & ~_NEVER_WHERE_WRITABLE)
        syscall(_RESTRICT_SELF, ruleset, _ON_ALL_THREADS if binds_all_threads else 0)
    finally:
        os.close(ruleset)
    return binds_all_threads or len(os.listdir("/proc/self/task")) == 1


def _known_rights(abi: int) -> int:
    """The rights that this version can deny. Naming any other is an error."""
    rights = _RIGHTS_OF_VERSION_1
    if abi >= 2:
        rights |= _MOVE_BETWEEN_FOLDERS
    if abi >= 3:
        rights |= _TRUNCATE
    return rights


def _create_ruleset(abi: int, denied_rights: int) -> int:
    """Opens a set of rules that denies these rights wherever no rule allows them."""
    if abi >= _FIRST_VERSION_WITH_SCOPES:
        network_rights = 0  # the network is left to seccomp
        scopes = _SCOPE_ABSTRACT_SOCKETS | _SCOPE_SIGNALS
        attributes = struct.pack("QQQ", denied_rights, network_rights, scopes)
    else:
        attributes = struct.pack("Q", denied_rights)
    return syscall(_CREATE_RULESET, attributes, len(attributes), 0)


def _allow(ruleset: int, path: Path, rights: int) -> None:
    """Adds a rule for a file, or for all that a folder holds. A missing path gets no rule."""
    if sys.platform == "linux":
        try:
            handle = os.open(path, os.O_PATH)
        except OSError:
            return
        try:
            if not os.path.isdir(path):
                rights &= _RIGHTS_ON_A_FILE
            rule = struct.pack("=Qi", rights, handle)
            syscall(_ADD_RULE, ruleset, _RULE_FOR_PATH, rule, 0)
        finally:
            os.close(handle)


def python_needs() -> Iterable[Path]:
    """The paths that Python must be able to read to go on running and importing."""
    certificates = [os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")]
    # Without -P, the import path starts with the working directory or the folder of a script.
    import_path = sys.path if sys.flags.safe_path else sys.path[1:]
    interpreter = [sys.prefix, sys.base_prefix, os.path.realpath(sys.executable)]
    our_package = str(Path(__file__).parents[1])
    paths = [
        *_SYSTEM_PATHS,
        *mimetypes.knownfiles,
        *certificates,
        *import_path,
        *interpreter,
        our_package,
        *_shared_libraries(),
    ]
    return [Path(path) for path in paths if path]


def _shared_libraries() -> set[str]:
    """The library files that Python needs, wherever they lie. Their folders are not allowed.

    Loading Python's native modules shows which files those use. LD_LIBRARY_PATH may hold more,
    for packages that are imported later.
    """
    for module in _MODULES_WITH_LIBRARIES:
        with suppress(ImportError):
            importlib.import_module(module)
    files: set[str] = set()
    with suppress(OSError):
        mappings = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
        files.update(line.split(maxsplit=5)[-1] for line in mappings)
    for folder in filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(":")):
        with suppress(OSError):
            files.update(entry.path for entry in os.scandir(folder) if entry.is_file())
    return set(filter(_library_name.search, files))
