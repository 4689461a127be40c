"""The frames of the wire protocol, which docs/wire.md specifies."""

import re
import zlib
from collections.abc import Iterator

VERSION = 1
BAUD = 115_200
MAX_FRAME_BYTES = 63
CLOCK_WRAP_US = 2**32

Words = list[str | int]

_BODY = re.compile(rb"([ -~]*)\*([0-9A-F]{8})")


def frame(*words: str | int) -> bytes:
    text = " ".join(map(str, words)).encode()
    return b"$%s*%08X\n" % (text, zlib.crc32(text))


class Deframer:
    """Finds the frames in bytes that arrive in any pieces."""

    def __init__(self) -> None:
        self._rest = b""

    def take(self, data: bytes) -> Iterator[Words | None]:
        """The words of each whole frame, and None for each stretch that is not one."""
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[-2 * MAX_FRAME_BYTES :]
        for line in lines:
            noise, start, body = line.rpartition(b"$")
            if noise:
                yield None
            match = start and len(body) + 2 <= MAX_FRAME_BYTES and _BODY.fullmatch(body)
            if match and zlib.crc32(match[1]) == int(match[2], 16):
                yield [int(w) if w.isdigit() else w for w in match[1].decode().split(" ")]
            else:
                yield None
