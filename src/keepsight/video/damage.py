"""Damage that FFmpeg passes over in silence, and that would shift or shorten a track."""

import av
from av.container import InputContainer
from av.video.stream import VideoStream

# A Matroska file whose packets end this many seconds before its stated length is cut short.
_SHORTFALL = 0.25
# More bytes than any Matroska header between two packets takes.
_LONGEST_HEADER = 96


class DamageError(Exception):
    """The next frame cannot be trusted. The message completes "The file ..."."""


class PacketWatch:
    """Sees every packet of a container, in order."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._container, self._stream = container, stream
        self._kinds = container.format.name.split(",")
        # The second that any stream has reached, the next picture's timestamp, and the next byte.
        self._reached = 0.0
        self._due: int | None = None
        self._position: int | None = None
        # For how many more pictures a jump in time would mean that frames are missing.
        self._suspect = 0

    def check(self, packet: av.Packet) -> None:
        """The Matroska and MPEG-TS readers skip what they cannot parse.

        A jump in time alone is a variable frame rate, so bytes must be missing as well.
        """
        stamp = packet.pts if packet.pts is not None else packet.dts
        if stamp is None:
            return
        end = stamp + (packet.duration or 0)
        self._reached = max(self._reached, float(end * packet.time_base))
        if "matroska" in self._kinds and packet.pos is not None:
            if packet.pos > (self._position or packet.pos) + _LONGEST_HEADER:
                self._suspect = 1
            # Packets may share a block, and so a position. A transparency plane lies beside its packet.
            self._position = max(self._position or 0, packet.pos) + packet.size
            self._position += packet.get_sidedata("matroska_block_additional").data_size
        if packet.stream is None or packet.stream.index != self._stream.index:
            return
        if "mpegts" in self._kinds and packet.dts is not None:
            stamp, end = packet.dts, packet.dts + (packet.duration or 0)
        if self._suspect and self._due is not None and stamp > self._due + (end - stamp) / 2:
            raise DamageError("is damaged")
        self._due = max(self._due or 0, end)
        # FFmpeg's parser hands this flag on up to two packets before the gap.
        self._suspect = 2 if packet.is_corrupt else max(self._suspect - 1, 0)

    def check_end(self) -> None:
        """Whether the header promises more than the file holds."""
        container, stream = self._container, self._stream
        short = False
        if "mp4" in self._kinds and len(stream.index_entries) and (container.size or 0) > 0:
            last = stream.index_entries[-1]
            short = last.pos + last.size > (container.size or 0)
        elif "avi" in self._kinds and stream.time_base:
            short = self._reached < (stream.frames - 1.5) * stream.time_base
        elif "matroska" in self._kinds and container.duration:
            short = self._reached < container.duration / av.time_base - _SHORTFALL
        if short:
            raise DamageError("is cut short")
