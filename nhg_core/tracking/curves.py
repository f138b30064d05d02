"""Reading the points of the TensorBoard logs that training writes, also while it writes them."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_HEADER, _FOOTER = 12, 4  # bytes around a record: its length with a checksum, and its own checksum
_OF_EVERY_STEP = ("loss", "candidates/")


class CurvePoint(NamedTuple):
    """One value of a curve, such as `mle/loss`."""

    name: str
    value: float
    milliseconds: int  # since 1970
    step: int


class CurveReader:
    """Reads a folder of logs, which has a folder for each stage."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._offsets: dict[Path, int] = {}

    def new_points(self) -> Iterator[CurvePoint]:
        """The points that no earlier call gave.

        A curve with a value for every step is thinned to the steps that have three significant
        digits, so that a million steps give 3,700 points.
        """
        # TensorBoard's own loader takes minutes for a long training, in checksums alone.
        from tensorboard.compat.proto.event_pb2 import Event

        for file in sorted(self._folder.glob("*/*tfevents*")):
            for event in map(Event.FromString, self._new_records(file)):
                is_round = len(str(event.step).rstrip("0")) <= 3
                for own in event.summary.value:
                    if is_round or not own.tag.startswith(_OF_EVERY_STEP):
                        name, time = f"{file.parent.name}/{own.tag}", int(1000 * event.wall_time)
                        yield CurvePoint(name, own.simple_value, time, event.step)

    def _new_records(self, file: Path) -> Iterator[bytes]:
        with file.open("rb") as stream:
            stream.seek(self._offsets.get(file, 0))
            while len(header := stream.read(_HEADER)) == _HEADER:
                [size] = struct.unpack_from("<Q", header)
                if len(record := stream.read(size + _FOOTER)) < size + _FOOTER:
                    return  # the rest is not written yet
                self._offsets[file] = stream.tell()
                yield record[:size]
