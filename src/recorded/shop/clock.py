"""The shop's clock. It runs as a real one does while there is work, and skips the time in which all would wait."""

import mmap
import os
import struct
import time

_file = os.open("/run/shop-clock", os.O_RDWR | os.O_CREAT)
os.ftruncate(_file, 8)
_shared = mmap.mmap(_file, 8)


def skipped() -> int:
    return int(struct.unpack_from("q", _shared)[0])


def now() -> int:
    """In microseconds since 1970."""
    return time.monotonic_ns() // 1000 + skipped()


def sleep(seconds: float) -> None:
    struct.pack_into("q", _shared, 0, skipped() + int(max(0, seconds) * 1e6))
