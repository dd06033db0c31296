"""Has the kernel refuse network sockets to this process and to all that it starts. It takes no privilege."""

import ctypes
import errno
import platform
import socket
import struct
import sys

# By machine: its AUDIT_ARCH, and the number of the system call `socket`.
_MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_IO_URING_SETUP = 425  # a ring can open sockets too
_OTHER_ABI = 0x40000000  # x32 has calls of its own, from this number on

# From linux/filter.h, linux/seccomp.h and linux/prctl.h.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_SET_NO_NEW_PRIVS, _SET_SECCOMP, _MODE_FILTER = 38, 22, 2


def is_supported() -> bool:
    return sys.platform == "linux" and platform.machine() in _MACHINES


def _program() -> bytes:
    """Builds the seccomp filter. A step is: operation, steps to skip if true, steps to skip if false, value."""
    architecture, socket_call = _MACHINES[platform.machine()]
    steps = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 0, 7, architecture),
        (_LOAD, 0, 0, _CALL),
        (_IF_AT_LEAST, 5, 0, _OTHER_ABI),
        (_IF_EQUAL, 4, 0, _IO_URING_SETUP),
        (_IF_EQUAL, 0, 4, socket_call),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_IF_EQUAL, 2, 0, socket.AF_UNIX),  # between the browser's processes
        (_IF_EQUAL, 1, 0, socket.AF_NETLINK),  # to the kernel
        (_RETURN, 0, 0, _FAIL | errno.EACCES),
        (_RETURN, 0, 0, _ALLOW),
    ]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def refuse_sockets() -> None:
    """Installs the filter, which nothing can remove. Call it before any thread starts. Raises OSError."""
    program = _program()
    steps = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    libc = ctypes.CDLL(None, use_errno=True)
    zero = ctypes.c_ulong(0)
    for option, first, second in [(_SET_NO_NEW_PRIVS, 1, zero), (_SET_SECCOMP, _MODE_FILTER, header)]:
        if libc.prctl(option, ctypes.c_ulong(first), second, zero, zero):
            raise OSError(ctypes.get_errno(), "the kernel took no seccomp filter")
