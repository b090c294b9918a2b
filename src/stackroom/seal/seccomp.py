"""A kernel filter, on every thread and every child, that denies the system calls by which data could leave."""

import ctypes
import errno
import platform
import struct
import sys
from collections.abc import Sequence

# Each call's number on x86-64, then on arm64.
DENIED = {
    # The network.
    "socket": (41, 198),
    "connect": (42, 203),
    "bind": (49, 200),
    "listen": (50, 201),
    # io_uring opens and connects sockets without those calls.
    "io_uring_setup": (425, 425),
    "io_uring_enter": (426, 426),
    "io_uring_register": (427, 427),
    # Acting through another process.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    "shmget": (29, 194),
    "shmat": (30, 196),
    "msgget": (68, 186),
    "msgsnd": (69, 189),
    "mq_open": (240, 180),
    # Acting through the kernel: mounts and key requests reach the network, and root could load code.
    "mount": (165, 40),
    "fsopen": (430, 430),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "bpf": (321, 280),
    "init_module": (175, 105),
    "finit_module": (313, 273),
    "setns": (308, 268),
    "unshare": (272, 97),
    # Landlock does not cover attributes, and a sync client would carry them off.
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
}
EXAMINED = {
    "socketpair": (53, 199),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "ioctl": (16, 29),
    "seccomp": (317, 277),
}
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_MSG_FASTOPEN, _TIOCSTI, _TIOCLINUX, _FIRST_X32_CALL = 0x20000000, 0x5412, 0x541C, 0x40000000

_Step = tuple[
    int, int, int, int
]  # an operation, steps to skip if true, steps to skip if false, and a value
_ALLOW, _DENY = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x00050000 | errno.EPERM)


def syscall(number: int, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    passed = (
        ctypes.c_long(value) if isinstance(value, int) else value for value in (number, *arguments)
    )
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*passed)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"system call {number} failed")
    return result


def is_supported() -> bool:
    return sys.platform == "linux" and platform.machine() in _ARCHITECTURES and sys.maxsize > 2**32


def number_of(call: str) -> int:
    return (DENIED | EXAMINED)[call][_ARCHITECTURES[platform.machine()][0]]


def _argument(index: int, upper_half: bool = False) -> _Step:
    return _LOAD, 0, 0, 16 + 8 * index + 4 * upper_half


def _deny_if(test: int, value: int) -> list[_Step]:
    return [(test, 0, 1, value), _DENY]


def _deny_unless(value: int) -> list[_Step]:
    return [(_IF_EQUAL, 1, 0, value), _DENY]


def _program() -> Sequence[_Step]:
    fast_open = _deny_if(_IF_ANY_BIT, _MSG_FASTOPEN)  # which connects as it sends
    checks = {
        # asyncio needs a pair of Unix streams. A pair for datagrams could send to any address.
        "socketpair": [
            _argument(0),
            *_deny_unless(1),
            _argument(1),
            (_AND, 0, 0, 0xF),
            *_deny_unless(1),
        ],
        "sendto": [
            _argument(3),
            *fast_open,
            _argument(4),
            *_deny_unless(0),
            _argument(4, True),
            *_deny_unless(0),
        ],
        "sendmsg": [_argument(2), *fast_open],
        "sendmmsg": [_argument(3), *fast_open],
        # These type into the user's terminal.
        "ioctl": [_argument(1), *_deny_if(_IF_EQUAL, _TIOCSTI), *_deny_if(_IF_EQUAL, _TIOCLINUX)],
    }
    # Other ABIs have other numbers for the same calls, so they are denied whole.
    steps = [(_LOAD, 0, 0, 4), *_deny_unless(_ARCHITECTURES[platform.machine()][1])]
    steps += [(_LOAD, 0, 0, 0), *_deny_if(_IF_AT_LEAST, _FIRST_X32_CALL)]
    for call in DENIED:
        steps += _deny_if(_IF_EQUAL, number_of(call))
    for call, check in checks.items():
        steps += [(_IF_EQUAL, 0, len(check) + 1, number_of(call)), *check, _ALLOW]
    return [*steps, _ALLOW]


def apply() -> None:
    """Raises `OSError` where the kernel or a container does not allow it."""
    steps = _program()
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges, set_filter, all_threads = 38, 1, 1
    ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (no_new_privileges, 1, 0, 0, 0)))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    if syscall(
        number_of("seccomp"), set_filter, all_threads, program
    ):  # the number of a thread that did not follow
        raise OSError(errno.ESRCH, "a thread could not be filtered")
