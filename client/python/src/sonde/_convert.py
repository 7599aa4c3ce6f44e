"""Between protobuf messages and plain values, arrays and frames. Bulk data never passes through a Python loop."""

from collections.abc import Iterable, Mapping
from datetime import timezone
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt
import pandas as pd
from google.protobuf import json_format, struct_pb2, timestamp_pb2
from google.protobuf.message import Message

from .v1 import table_pb2

Floats = npt.NDArray[np.float64]
M = TypeVar("M", bound=Message)

_LENGTH_DELIMITED = 2


def _jsonable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return value.tolist()
    return [_jsonable(item) for item in value] if isinstance(value, list | tuple | range) else value


def parse(fields: Mapping[str, Any], message: M) -> M:
    """Fills `message` from protobuf's JSON form, in which NumPy's types may stand for Python's."""
    try:
        json_format.ParseDict(_jsonable(fields), message)
    except json_format.ParseError as error:
        raise ValueError(str(error)) from None
    return message


def plain(value: Any) -> Any:
    """A message as dicts and lists, with zeros written out, and without the optional fields that it lacks."""
    if isinstance(value, struct_pb2.Struct):
        return dict(value.items())
    if isinstance(value, timestamp_pb2.Timestamp):
        return value.ToDatetime().replace(tzinfo=timezone.utc)
    if isinstance(value, Message):
        fields = [field for field in value.DESCRIPTOR.fields if _is_present(value, field.name)]
        return {field.name: _plain_field(getattr(value, field.name), field.enum_type) for field in fields}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return value if isinstance(value, str | bytes | int | float) else [plain(item) for item in value]


def _is_present(message: Message, name: str) -> bool:
    try:
        return bool(message.HasField(name))
    except ValueError:  # it cannot be absent
        return True


def _plain_field(value: Any, enum: Any) -> Any:
    return enum.values_by_number[value].name.lower() if enum and isinstance(value, int) else plain(value)


def set_point(target: struct_pb2.Struct, point: Mapping[str, Any]) -> None:
    for name, value in point.items():
        target[name] = value if isinstance(value, str) else float(value)


def _field_bytes(message: Message, name: str, payload: bytes) -> bytes:
    """A field in the wire format: its tag and its length as varints, then the payload."""
    head = bytearray()
    for number in (message.DESCRIPTOR.fields_by_name[name].number << 3 | _LENGTH_DELIMITED, len(payload)):
        while number > 0x7F:
            head.append(number & 0x7F | 0x80)
            number >>= 7
        head.append(number)
    return bytes(head) + payload


def set_floats(message: Message, name: str, values: npt.ArrayLike) -> None:
    """On the wire, repeated doubles are a little-endian array, so NumPy's bytes go in as they are."""
    message.MergeFromString(_field_bytes(message, name, np.asarray(values, dtype="<f8").tobytes()))


def get_floats(message: Message, name: str) -> Floats:
    """The reverse: alone in its message, the field's array ends the bytes."""
    alone = type(message)()
    alone.CopyFrom(message)
    alone.DiscardUnknownFields()
    for field, _ in message.ListFields():
        if field.name != name:
            alone.ClearField(field.name)
    wire = alone.SerializeToString()
    return np.frombuffer(wire[len(wire) - 8 * len(getattr(message, name)) :], dtype="<f8").astype(np.float64)


def _set_labels(column: table_pb2.Column, values: pd.Series) -> None:
    codes, labels = pd.factorize(values)
    if (codes < 0).any():
        raise ValueError(f"{column.name!r} has no label in row {values.index[codes.argmin()]!r}")
    encoded = np.array([_field_bytes(column, "labels", str(label).encode()) for label in labels], dtype=object)
    column.MergeFromString(b"".join(encoded[codes].tolist()))


def set_table(table: table_pb2.Table, frame: pd.DataFrame, parameters: Iterable[Any]) -> None:
    """Takes each parameter's column from `frame`, and passes over any others."""
    for parameter in parameters:
        if parameter.name not in frame.columns:
            raise ValueError(f"there is no column {parameter.name!r}, only {list(frame.columns)}")
        column = table.columns.add(name=parameter.name)
        if parameter.HasField("categorical"):
            _set_labels(column, frame[parameter.name])
        else:
            set_floats(column, "numbers", column_floats(frame, parameter.name))


def column_floats(frame: pd.DataFrame, name: str) -> Floats:
    try:
        values: Floats = pd.to_numeric(frame[name]).to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name!r} must be one column of numbers: {error}") from None
    return values


def get_table(table: table_pb2.Table) -> pd.DataFrame:
    return pd.DataFrame({c.name: c.labels[:] if c.labels else get_floats(c, "numbers") for c in table.columns})


def as_frame(points: Any, names: list[str]) -> pd.DataFrame:
    """A frame from a frame, an array with columns in the order of `names`, a list of points, or columns by name."""
    if isinstance(points, pd.DataFrame):
        return points
    if isinstance(points, Mapping):  # a single value serves every row
        return pd.DataFrame(dict(points) if any(np.ndim(v) for v in points.values()) else [points])
    if isinstance(points, pd.Series) and set(names) <= set(points.index):
        return pd.DataFrame([points])
    if not isinstance(points, np.ndarray | pd.Series) and len(points) and isinstance(points[0], Mapping):
        return pd.DataFrame(points)
    frame = pd.DataFrame(points)
    if frame.shape[1] != len(names):
        raise ValueError(f"the points have {frame.shape[1]} columns, but need one for each of {names}")
    return frame.set_axis(names, axis=1)
