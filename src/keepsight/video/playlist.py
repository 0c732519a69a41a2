"""The segments of an HLS playlist. FFmpeg skips one that it cannot open, and says so only in its log."""

import re
from functools import cached_property
from pathlib import Path
from urllib.parse import urljoin

import av
from av.container import InputContainer

_TIMEOUT = 10.0


class Playlist:
    def __init__(self, address: str, bandwidth: str | None) -> None:
        """`bandwidth` picks the variant, if the playlist only lists others."""
        self._address, self._bandwidth = address, bandwidth
        self._remote = "://" in address

    def lacks(self, start: float, stop: float) -> bool:
        """Whether a segment that begins in this span, in seconds from the first, cannot be opened."""
        try:
            for begins, address in self._segments:
                if start <= begins <= stop:
                    self._open(address).close()
        except av.FFmpegError:
            return True
        return False

    @cached_property
    def _segments(self) -> list[tuple[float, str]]:
        address = self._address
        text = self._read(address)
        for bandwidth, name in re.findall(r"#EXT-X-STREAM-INF.*?[:,]BANDWIDTH=(\d+).*\s+(.*\S)", text):
            if bandwidth == self._bandwidth:
                address = self._beside(address, name)
                text = self._read(address)
                break
        segments, time = [], 0.0
        for length, name in re.findall(r"#EXTINF: *(\d+\.?\d*).*\s+(?:#.*\s+)*([^#\s](?:.*\S)?)", text):
            segments.append((time, self._beside(address, name)))
            time += float(length)
        return segments

    def _beside(self, address: str, name: str) -> str:
        return urljoin(address, name) if self._remote or "://" in name else str(Path(address).parent / name)

    def _read(self, address: str) -> str:
        with self._open(address) as container:
            return b"".join(map(bytes, container.demux())).decode(errors="replace")

    def _open(self, address: str) -> InputContainer:
        # As in FFmpeg's own reader, a playlist on disk stays on disk, and one on the web stays there.
        protocols = "http,https,httpproxy,tcp,tls" if self._remote else "file"
        return av.open(
            address, "r", "data", container_options={"protocol_whitelist": protocols}, timeout=_TIMEOUT
        )
