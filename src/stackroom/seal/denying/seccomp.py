"""A kernel filter that denies the system calls by which data could leave the process.

It binds every thread and every child. The filter is a small program in classic BPF, which the
kernel runs before each call. The constants are those of linux/filter.h and linux/seccomp.h.
"""

import ctypes
import errno
import platform
import struct
import sys
from typing import NamedTuple

# The calls that are always denied, each with its number on x86-64 and then on arm64.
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
    # Acting through the kernel. Mounts and key requests reach the network; root could load code.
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
# The other calls whose numbers are needed. `_argument_checks` denies some uses of them.
EXAMINED = {
    "socketpair": (53, 199),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "ioctl": (16, 29),
    "seccomp": (317, 277),
}
Argument = int | bytes | ctypes.Array[ctypes.c_char] | None


class _Architecture(NamedTuple):
    column: int  # which of a call's two numbers applies
    audit_code: int  # how the kernel names the architecture to the filter


_ARCHITECTURES = {
    "x86_64": _Architecture(column=0, audit_code=0xC000003E),
    "aarch64": _Architecture(column=1, audit_code=0xC00000B7),
}


class _Instruction(NamedTuple):
    """One step of the filter. A test compares the loaded word with `value`, and skips ahead."""

    operation: int
    value: int
    skip_if_true: int = 0
    skip_if_false: int = 0

    def packed(self) -> bytes:
        return struct.pack(
            "HBBI", self.operation, self.skip_if_true, self.skip_if_false, self.value
        )


# Operations.
_LOAD = 0x20
_AND = 0x54
_IF_EQUAL = 0x15
_IF_AT_LEAST = 0x35
_IF_ANY_BIT = 0x45
_RETURN = 0x06

_ALLOW = _Instruction(_RETURN, 0x7FFF0000)
_DENY = _Instruction(_RETURN, 0x00050000 | errno.EPERM)

# Where the facts about a call lie in the `struct seccomp_data` that the filter loads from.
_CALL_OFFSET = 0
_ARCHITECTURE_OFFSET = 4
_ARGUMENTS_OFFSET = 16

# Values that the filter looks for.
_AF_UNIX = 1
_SOCK_STREAM = 1
_SOCK_TYPE_MASK = 0xF
_MSG_FASTOPEN = 0x20000000
_TIOCSTI = 0x5412
_TIOCLINUX = 0x541C
_FIRST_X32_CALL = 0x40000000

# Values for installing it.
_PR_SET_NO_NEW_PRIVS = 38
_SET_MODE_FILTER = 1
_ON_ALL_THREADS = 1


def is_supported() -> bool:
    """Whether this is 64-bit Linux on a processor whose call numbers are listed above."""
    is_64_bit = sys.maxsize > 2**32
    return sys.platform == "linux" and platform.machine() in _ARCHITECTURES and is_64_bit


def number_of(call: str) -> int:
    """The number of a system call on this machine."""
    numbers = (DENIED | EXAMINED)[call]
    return numbers[_ARCHITECTURES[platform.machine()].column]


def apply() -> None:
    """Installs the filter. Raises `OSError` where the kernel or a container does not allow it."""
    instructions = _program()
    code = ctypes.create_string_buffer(b"".join(step.packed() for step in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    _give_up_new_privileges()
    stray_thread = syscall(number_of("seccomp"), _SET_MODE_FILTER, _ON_ALL_THREADS, program)
    if stray_thread:
        raise OSError(errno.ESRCH, "a thread could not be filtered")


def _give_up_new_privileges() -> None:
    """The kernel asks for this before it lets an ordinary process use seccomp or Landlock."""
    arguments = [ctypes.c_ulong(value) for value in (_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)]
    ctypes.CDLL(None).prctl(*arguments)


def _program() -> list[_Instruction]:
    """The whole filter. A call that it does not name is allowed."""
    # Other ABIs have other numbers for the same calls, so all of their calls are denied.
    program = [
        _Instruction(_LOAD, _ARCHITECTURE_OFFSET),
        *_deny_unless_equal(_ARCHITECTURES[platform.machine()].audit_code),
        _Instruction(_LOAD, _CALL_OFFSET),
        *_deny_if(_IF_AT_LEAST, _FIRST_X32_CALL),
    ]
    for call in DENIED:
        program += _deny_if(_IF_EQUAL, number_of(call))
    for call, checks in _argument_checks().items():
        block = [*checks, _ALLOW]
        program.append(_Instruction(_IF_EQUAL, number_of(call), skip_if_false=len(block)))
        program += block
    program.append(_ALLOW)
    return program


def _argument_checks() -> dict[str, list[_Instruction]]:
    """For each call that is allowed only with some arguments, the steps that deny the others."""
    deny_fast_open = _deny_if(_IF_ANY_BIT, _MSG_FASTOPEN)  # this flag connects as it sends
    return {
        # asyncio needs a pair of Unix streams. A pair for datagrams could send to any address.
        "socketpair": [
            _load_argument(0),  # the family
            *_deny_unless_equal(_AF_UNIX),
            _load_argument(1),  # the type, with flags in its upper bits
            _Instruction(_AND, _SOCK_TYPE_MASK),
            *_deny_unless_equal(_SOCK_STREAM),
        ],
        "sendto": [
            _load_argument(3),  # the flags
            *deny_fast_open,
            _load_argument(4),  # the pointer to an address, which must be null
            *_deny_unless_equal(0),
            _load_upper_half_of_argument(4),
            *_deny_unless_equal(0),
        ],
        "sendmsg": [_load_argument(2), *deny_fast_open],
        "sendmmsg": [_load_argument(3), *deny_fast_open],
        # These two requests type into the user's terminal.
        "ioctl": [
            _load_argument(1),
            *_deny_if(_IF_EQUAL, _TIOCSTI),
            *_deny_if(_IF_EQUAL, _TIOCLINUX),
        ],
    }


def _load_argument(index: int) -> _Instruction:
    """Loads the lower 32 bits of a 64-bit argument."""
    return _Instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * index)


def _load_upper_half_of_argument(index: int) -> _Instruction:
    return _Instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * index + 4)


def _deny_if(test: int, value: int) -> list[_Instruction]:
    return [_Instruction(test, value, skip_if_false=1), _DENY]


def _deny_unless_equal(value: int) -> list[_Instruction]:
    return [_Instruction(_IF_EQUAL, value, skip_if_true=1), _DENY]


def syscall(number: int, *arguments: Argument) -> int:
    """Returns the call's result, or raises `OSError`."""
    # Left to itself, ctypes would pass a number as a 32-bit int.
    values = [
        ctypes.c_long(value) if isinstance(value, int) else value for value in (number, *arguments)
    ]
    libc = ctypes.CDLL(None, use_errno=True)
    result: int = libc.syscall(*values)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"system call {number} failed")
    return result
