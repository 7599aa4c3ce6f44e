"""Specs from plain values. A dict is always the API's own JSON form, so all that the API has can be said."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _convert
from .v1 import session_pb2

Parameters = Mapping[str, Any]
"""By name: (min, max) is continuous, a range is integer, a list has labels or discrete numbers, or a dict."""
Responses = str | Sequence[str] | Mapping[str, str | Mapping[str, Any] | None]
"""Names, or by name: "maximize", "minimize", None, or a dict."""

_PRESETS: dict[str, Any] = {"default": {}, "bheem": {"bheem": {}}}  # any other name is a score, to use alone


def continuous(
    min: float, max: float, *, step: float | None = None, log: bool = False, or_zero: bool = False, unit: str = ""
) -> dict[str, Any]:
    """A real number. `or_zero` also allows exactly 0, for an ingredient that is absent or at least `min`."""
    return {"continuous": {"min": min, "max": max, "step": step, "log": log, "or_zero": or_zero}, "unit": unit}


def integer(
    min: int, max: int, *, step: int | None = None, log: bool = False, or_zero: bool = False, unit: str = ""
) -> dict[str, Any]:
    """A whole number, with both bounds included."""
    return {"integer": {"min": min, "max": max, "step": step, "log": log, "or_zero": or_zero}, "unit": unit}


def mixture(names: Iterable[str], total: float = 1) -> dict[str, Any]:
    """The constraint that these parameters add up to `total`."""
    return {"coefficients": dict.fromkeys(names, 1), "min": total, "max": total}


def _parameter(name: str, kind: Any) -> Mapping[str, Any]:
    if isinstance(kind, Mapping):
        return kind
    if isinstance(kind, range) and kind:
        return integer(min(kind[0], kind[-1]), max(kind[0], kind[-1]), step=abs(kind.step))
    if isinstance(kind, Iterable) and not isinstance(kind, str | set | frozenset):  # a set has no stable order
        values = list(kind)
        labels = [isinstance(value, str) for value in values]
        if all(labels):
            return {"categorical": {"labels": values}}
        if not any(labels) and not isinstance(kind, tuple):
            return {"discrete": {"values": values}}
        if not any(labels) and len(values) == 2:
            return continuous(*values)
    raise ValueError(f"{name!r} is {kind!r}, but must be (min, max), a range, a list of labels or numbers, or a dict")


def _response(name: str, wanted: str | Mapping[str, Any] | None) -> Mapping[str, Any]:
    if not isinstance(wanted, str):
        return wanted or {}
    if wanted not in ("maximize", "minimize"):
        raise ValueError(f'{name!r} is {wanted!r}, but must be "maximize", "minimize", None or a dict')
    return {"goal": {wanted: {}}}


def build(
    *,
    parameters: Parameters | None = None,
    responses: Responses | None = None,
    strategy: str | Mapping[str, Any] | None = None,
    **others: Any,
) -> session_pb2.SessionSpec:
    if isinstance(responses, str):
        responses = [responses]
    if not isinstance(responses, Mapping):
        responses = dict.fromkeys(responses or ())
    if isinstance(strategy, str):
        strategy = _PRESETS.get(strategy, {"custom": {"explore": {strategy: {}}}})
    fields = {
        "parameters": [{"name": name, **_parameter(name, kind)} for name, kind in (parameters or {}).items()],
        "responses": [{"name": name, **_response(name, wanted)} for name, wanted in responses.items()],
        "strategy": strategy,
        **others,
    }
    return _convert.parse(fields, session_pb2.SessionSpec())


def set_pool(spec: session_pb2.SessionSpec, pool: Any, parameters: Sequence[Any]) -> None:
    frame = _convert.as_frame(pool, [parameter.name for parameter in parameters])
    if frame.empty:
        raise ValueError("the pool has no rows. For no pool, give None")
    _convert.set_table(spec.pool, frame, parameters)
