"""Whether a file's bytes stop before its own structure says that they do.

FFmpeg's readers take the end of the bytes for the end of these formats.
"""

import mmap
from collections.abc import Callable
from pathlib import Path

type _Bytes = mmap.mmap


def is_cut(path: Path, kind: str) -> bool | None:
    """`kind` is FFmpeg's name for the format. None where the bytes do not say."""
    if kind not in _CHECKS:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            return _CHECKS[kind](data)
        except IndexError:
            return True


def _asf(data: _Bytes) -> bool:
    """A header, then the packets. Each has a 16-byte name and its size; a broadcast's size is too small."""
    header = int.from_bytes(data[16:24], "little")
    return header + int.from_bytes(data[header + 16 : header + 24], "little") > len(data)


def _avi(data: _Bytes) -> bool | None:
    """One RIFF chunk. A file past 1 GB has several, and one that was never closed has no size."""
    return False if int.from_bytes(data[4:8], "little") + 8 == len(data) else None


def _flv(data: _Bytes) -> bool | None:
    """Each tag states its size, and is followed by that size with its header's."""
    size = int.from_bytes(data[-4:])
    if not size:
        return None
    # Some writers count the 11-byte header wrongly or not at all, which FFmpeg forgives.
    for body in (size - 11, size - 10, size):
        if 0 <= body <= len(data) - 15 and int.from_bytes(data[-body - 14 : -body - 11]) == body:
            return None
    return True


def _gif(data: _Bytes) -> bool:
    """Extensions and images, each ending in a chain of blocks; then a trailer."""

    def palette(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = 13 + palette(data[10])
    while data[at] in b"!,":
        at += 2 if data[at] == ord("!") else 11 + palette(data[at + 9])
        while data[at]:
            at += data[at] + 1
        at += 1
    return False


def _jpegs(data: _Bytes) -> bool:
    """The last image that starts must end."""
    return data.rfind(b"\xff\xd8\xff") > data.rfind(b"\xff\xd9")


def _matroska(data: _Bytes) -> bool | None:
    """Elements with an id and a size. A live recording leaves the size of the enclosing ones open."""
    at = 0
    while at < len(data) and data[at]:
        segment = data[at : at + 4] == b"\x18\x53\x80\x67"
        at += 9 - data[at].bit_length()
        length = 9 - data[at].bit_length()
        unknown = (1 << 7 * length) - 1
        size = int.from_bytes(data[at : at + length]) & unknown
        at += length + (0 if size == unknown else size)
        if segment and size != unknown:
            return at > len(data)
    return at > len(data) or None


def _mp4(data: _Bytes) -> bool:
    """Boxes with a size and a name. Phones append data of their own, which is no box."""
    at, name = 0, b""
    while at + 8 <= len(data):
        size, name = int.from_bytes(data[at : at + 4]), data[at + 4 : at + 8]
        size = int.from_bytes(data[at + 8 : at + 16]) if size == 1 else size
        if size < 8:
            return False
        at += size
    return name == b"moof" or (name == b"mdat" and at > len(data))


def _ogg(data: _Bytes) -> bool:
    """Pages with a table of their pieces' sizes. Each stream's last page is flagged."""
    at, ended = 0, {}
    while data[at : at + 4] == b"OggS":
        ended[data[at + 14 : at + 18]] = data[at + 5] & 4
        at += 27 + data[at + 26] + sum(data[at + 27 : at + 27 + data[at + 26]])
    return at > len(data) or not all(ended.values())


def _transport_stream(data: _Bytes) -> bool | None:
    """Packets of one size, each starting with "G". A cut between two of them shows nothing."""
    # Blu-ray puts four bytes before each packet, and DVB sixteen after.
    for step, last in ((188, 188), (192, 188), (204, 204)):
        tail = data[-5 * step :]
        starts = [at for at in range(step) if tail[at::step] == b"GGGGG"]
        if starts:
            return step - last not in starts or None
    return None


def _y4m(data: _Bytes) -> bool | None:
    """A header line, then frames of one size."""
    first = data.find(b"\nFRAME\n") + 1
    second = data.find(b"FRAME\n", first + 1)
    return (len(data) - first) % (second - first) > 0 if 0 < first < second else None


_CHECKS: dict[str, Callable[[_Bytes], bool | None]] = {
    "apng": lambda data: data.rfind(b"IEND") < 0,
    "asf": _asf,
    "avi": _avi,
    # Every kind of DV frame is a multiple of this size.
    "dv": lambda data: len(data) % 24_000 > 0,
    "flv": _flv,
    "gif": _gif,
    "jpeg_pipe": _jpegs,
    "matroska": _matroska,
    "mjpeg": _jpegs,
    "mov": _mp4,
    "mpegts": _transport_stream,
    "ogg": _ogg,
    "yuv4mpegpipe": _y4m,
}
