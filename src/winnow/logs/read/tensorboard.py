"""Read the scalars of a TensorBoard event file, with protobuf alone."""

import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory, text_format

from winnow.errors import WinnowError
from winnow.util.json_io import Values
from winnow.util.notes import Notes

# The fields of TensorFlow's event.proto, summary.proto and tensor.proto that a scalar uses.
_SCHEMA = """
name: "event.proto"
message_type {
  name: "Event"
  field { name: "step" number: 2 type: TYPE_INT64 }
  field { name: "summary" number: 5 type_name: "Summary" }
}
message_type {
  name: "Summary"
  field { name: "value" number: 1 type_name: "Value" label: LABEL_REPEATED }
}
message_type {
  name: "Value"
  field { name: "tag" number: 1 type: TYPE_BYTES }
  field { name: "simple_value" number: 2 type: TYPE_FLOAT }
  field { name: "tensor" number: 8 type_name: "Tensor" }
}
message_type {
  name: "Tensor"
  field { name: "dtype" number: 1 type: TYPE_INT32 }
  field { name: "tensor_content" number: 4 type: TYPE_BYTES }
  field { name: "float_val" number: 5 type: TYPE_FLOAT label: LABEL_REPEATED }
  field { name: "double_val" number: 6 type: TYPE_DOUBLE label: LABEL_REPEATED }
}
"""
_HEADER = struct.Struct("<QI")  # a record's length, and the checksum of that
_CHECKSUM_BYTES = 4
_PACKED_SCALARS = {(1, 4): "<f", (2, 8): "<d"}  # by dtype and number of bytes


def scalar_rows(path: Path, notes: Notes) -> Values:
    """Yield a row for each event that has scalars. A last event cut short is a warning."""
    for place, record in _records(path, notes):
        try:
            event = _event_class().FromString(record)
        except message.DecodeError:
            raise WinnowError(f"{place} is no TensorBoard event. Copy the file again.") from None
        scalars = {
            value.tag.decode(errors="replace"): scalar
            for value in event.summary.value
            if (scalar := _scalar(value)) is not None
        }
        if scalars:
            yield place, {**scalars, "global_step": event.step}


def _records(path: Path, notes: Notes) -> Iterator[tuple[str, bytes]]:
    size, number = path.stat().st_size, 0
    with path.open("rb") as file:
        while header := file.read(_HEADER.size):
            number += 1
            place = f"{path}, event {number}"
            length = _HEADER.unpack(header)[0] if len(header) == _HEADER.size else size
            if file.tell() + length + _CHECKSUM_BYTES > size:
                notes.warn_cut_short(place)
                return
            yield place, file.read(length + _CHECKSUM_BYTES)[:length]


def _scalar(value: Any) -> float | None:
    """Return a scalar, which PyTorch writes as a plain number and TensorFlow 2 as a tensor."""
    if value.HasField("simple_value"):
        return float(value.simple_value)
    tensor = value.tensor
    numbers = [*tensor.float_val, *tensor.double_val]
    if layout := _PACKED_SCALARS.get((tensor.dtype, len(tensor.tensor_content))):
        numbers += struct.unpack(layout, tensor.tensor_content)
    return float(numbers[0]) if len(numbers) == 1 else None


@cache
def _event_class() -> Any:
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Event"))
