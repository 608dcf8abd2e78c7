"""Write scalars as a TensorBoard event file: `Event` protocol buffers, in TFRecord frames.

TensorBoard's own writer would add a web server and gRPC to every installation.
"""

import struct
import time
from collections.abc import Sequence
from pathlib import Path

from winnow.study.watch.measures import Point

_CASTAGNOLI = 0x82F63B78


class TensorBoard:
    name = "TensorBoard"

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def restart(self, run: str, _: str) -> None:
        for file in (self.folder / run).glob("events.out.tfevents.*.winnow"):
            file.unlink()

    def write(self, run: str, version: str, points: Sequence[Point]) -> None:
        with (self.folder / run / f"events.out.tfevents.{version}.winnow").open("ab") as file:
            opening = [] if file.tell() else [_event(0, _field(3, b"brain.Event:2"))]
            file.write(b"".join(map(_frame, [*opening, *map(_scalar, points)])))

    def close(self) -> None:
        """No file is kept open."""


def _scalar(point: Point) -> bytes:
    value = _field(1, point.name.encode()) + b"\x15" + struct.pack("<f", point.value)
    return _event(point.generation, _field(5, _field(1, value)))


def _event(step: int, content: bytes) -> bytes:
    return b"\x09" + struct.pack("<d", time.time()) + b"\x10" + _varint(step) + content


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _frame(event: bytes) -> bytes:
    length = struct.pack("<Q", len(event))
    return length + _masked_crc32c(length) + event + _masked_crc32c(event)


def _masked_crc32c(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ _CASTAGNOLI * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
