"""Damage that FFmpeg passes over in silence, and that would shift or shorten a track."""

import math
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from keepsight.video.clock import longest_gap
from keepsight.video.endings import is_cut
from keepsight.video.playlist import Playlist

# A file whose packets end this many seconds before its stated length is cut short.
_SHORTFALL = 0.25
# The formats whose header states the length truly. FFmpeg estimates that of others.
_STATE_LENGTH = {"asf", "flv", "matroska", "mxf", "rm"}
# More bytes than any Matroska header between two packets takes.
_LONGEST_HEADER = 96
# A playlist's times may be this many seconds off its packets'.
_PLAYLIST_SLACK = 2.0


class DamageError(Exception):
    """The next frame cannot be trusted. The message completes "The file ..."."""


class PacketWatch:
    """Sees every packet of a container, in order."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._container, self._stream = container, stream
        self._kind = container.format.name.split(",")[0]
        self._path = Path(container.name) if Path(container.name).is_file() else None
        self._playlist = None
        if self._kind == "hls":
            self._playlist = Playlist(container.name, stream.metadata.get("variant_bitrate"))
        # The second that any stream has reached, the next picture's timestamp, and the next byte.
        self._reached = 0.0
        self._due: int | None = None
        self._position: int | None = None
        # For how many more pictures a jump in time would mean that frames are missing.
        self._suspect = 0
        # The last picture's timestamp, and the seconds between it and the one before.
        self._latest: int | None = None
        self._interval = 0.0
        self._broken = False

    def check(self, packet: av.Packet) -> None:
        """The Matroska and MPEG-TS readers skip what they cannot parse, and playlists what they cannot open.

        A jump in time alone is a variable frame rate, so bytes must be missing as well.
        """
        if packet.size:
            self._broken = packet.is_corrupt
        stamp = packet.pts if packet.pts is not None else packet.dts
        if stamp is None:
            return
        end = stamp + (packet.duration or 0)
        self._reached = max(self._reached, float(end * packet.time_base))
        if self._kind == "matroska" and packet.pos is not None:
            if packet.pos > (self._position or packet.pos) + _LONGEST_HEADER:
                self._suspect = 1
            # Packets may share a block, and so a position. A transparency plane lies beside its packet.
            self._position = max(self._position or 0, packet.pos) + packet.size
            self._position += packet.get_sidedata("matroska_block_additional").data_size
        if packet.stream is None or packet.stream.index != self._stream.index:
            return
        if self._kind in ("mpegts", "hls") and packet.dts is not None:
            stamp, end = packet.dts, packet.dts + (packet.duration or 0)
            if self._due is not None and self._latest is not None and stamp < self._latest:
                self._due = stamp  # A joined recording's clock starts again.
        if self._kind == "mpegts" and packet.pos is not None:
            # Where a joined recording renumbers its streams, FFmpeg holds a frame back until the end.
            if packet.pos < (self._position or 0):
                raise DamageError("lost a frame where two recordings were joined")
            self._position = packet.pos
        jumped = self._due is not None and stamp > self._due + (end - stamp) / 2
        if self._playlist and (self._due is None or (jumped and packet.is_keyframe)):
            self._check_segments(self._playlist, stamp)
        elif jumped and self._suspect and not self._is_join(packet):
            raise DamageError("is damaged")
        if self._latest is not None:
            self._interval = float(abs(stamp - self._latest) * packet.time_base)
        self._due, self._latest = max(self._due or 0, end), stamp
        # FFmpeg's parser hands this flag on up to two packets before the gap.
        self._suspect = 2 if packet.is_corrupt else max(self._suspect - 1, 0)

    def check_end(self) -> None:
        """Whether the header promises more than the file holds."""
        if self._playlist:
            self._check_segments(self._playlist, None)
        cut = is_cut(self._path, self._kind) if self._path else None
        if self._broken or cut or self._falls_short(whole=cut is False):
            raise DamageError("is cut short")

    def _is_join(self, packet: av.Packet) -> bool:
        """Whether another transport stream starts here: with a keyframe, much later or counting from 0."""
        if self._kind != "mpegts" or not packet.is_keyframe:
            return False
        if ((packet.dts or 0) - (self._due or 0)) * packet.time_base > longest_gap(self._container):
            return True
        if self._path is None or packet.pos is None:
            return False
        with self._path.open("rb") as file:
            file.seek(packet.pos)
            header = file.read(4)
        return header[0] == ord("G") and header[3] % 16 == 0

    def _falls_short(self, whole: bool) -> bool:
        container, stream = self._container, self._stream
        if self._kind == "mov" and len(stream.index_entries):
            last = stream.index_entries[-1]
            if (size := container.size or 0) > 0:
                return last.pos + last.size > size
            return self._reached < last.timestamp * float(stream.time_base)
        if self._kind == "avi" and stream.time_base:
            # A held frame is stored as empty chunks, which give no packets.
            return not whole and self._reached < (stream.frames - 1.5) * stream.time_base
        if self._kind in _STATE_LENGTH and not whole and container.duration_estimation_method == "stream":
            return self._reached + self._interval < (container.duration or 0) / av.time_base - _SHORTFALL
        return False

    def _check_segments(self, playlist: Playlist, stamp: int | None) -> None:
        """Look for the segments between the last picture and `stamp`, which is None at the end."""
        origin, tick = self._stream.start_time or 0, float(self._stream.time_base)
        stop = math.inf if stamp is None else (stamp - origin) * tick
        start = stop if self._due is None else (self._due - origin) * tick
        if playlist.lacks(start - _PLAYLIST_SLACK, max(stop, 0)):
            raise DamageError("lacks a segment")
