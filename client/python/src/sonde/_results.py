"""Results from plain values and from frames, and trials as a frame."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _convert
from .v1 import session_pb2, trial_pb2

if TYPE_CHECKING:
    from .trial import Trial

_METADATA = "metadata."
_STDDEV = "_stddev"
_BOOKKEEPING = ("trial_id", "trial_state", "failure_reason", "trial_excluded", "session_id")


def fill(
    result: trial_pb2.Result,
    values: Mapping[str, Any],
    stddevs: Mapping[str, float] | None,
    point: Mapping[str, Any] | None,
    metadata: Mapping[str, Any] | None,
) -> None:
    for name, value in values.items():
        if value is None:
            result.missing.append(name)
        elif isinstance(value, float | int) or np.ndim(value) == 0:
            result.values[name] = float(value)
        else:
            numbers = np.asarray(value, dtype=np.float64)
            if numbers.ndim != 1:
                raise ValueError(f"{name!r} has the shape {numbers.shape}, but must be a number or a list of numbers")
            _convert.set_floats(result.series[name], "values", np.where(np.isnan(numbers), 0, numbers))
            result.series[name].gaps.extend(np.flatnonzero(np.isnan(numbers)).tolist())
    result.stddevs.update({name: float(stddev) for name, stddev in (stddevs or {}).items()})
    result.metadata.update({key: str(text) for key, text in (metadata or {}).items()})
    _convert.set_point(result.point, point or {})


def value_names(response: Any) -> list[str]:
    """The response's name or, for a vector output, that of each value: head[0.5], head[1]."""
    if not response.HasField("axis"):
        return [response.name]
    return [f"{response.name}[{repr(position + 0.0).removesuffix('.0')}]" for position in response.axis.values]


def add_frame(request: trial_pb2.ReportResultRequest, frame: pd.DataFrame, spec: session_pb2.SessionSpec) -> None:
    """Adds a result for each row."""
    if frame.index.name == "trial_id" and "trial_id" not in frame.columns:
        frame = frame.reset_index()
    names = {name for response in spec.responses for name in value_names(response)}
    labelled = {parameter.name: parameter.HasField("categorical") for parameter in spec.parameters}
    results = [request.results.add() for _ in range(len(frame))]
    for name in frame.columns:
        if name in names:
            for result, value in zip(results, _convert.column_floats(frame, name).tolist(), strict=True):
                if math.isnan(value):
                    result.missing.append(name)
                else:
                    result.values[name] = value
        elif name in labelled:
            for result, cell in _filled(results, frame, name, text=labelled[name]):
                result.point[name] = cell
        elif str(name).endswith(_STDDEV) and name.removesuffix(_STDDEV) in names:
            for result, cell in _filled(results, frame, name, text=False):
                result.stddevs[name.removesuffix(_STDDEV)] = cell
        elif str(name).startswith(_METADATA):
            for result, cell in _filled(results, frame, name, text=True):
                result.metadata[name.removeprefix(_METADATA)] = cell
        elif name not in _BOOKKEEPING:
            raise ValueError(f"column {name!r} is not in the spec. Drop it, or keep it as {_METADATA + str(name)!r}")
    _add_bookkeeping(results, frame.drop(columns=[name for name in frame.columns if name in names or name in labelled]))


def _add_bookkeeping(results: list[trial_pb2.Result], frame: pd.DataFrame) -> None:
    for result, cell in _filled(results, frame, "trial_id", text=True):
        result.trial_id = cell
    for result, cell in _filled(results, frame, "trial_state", text=True):
        if cell.lower() in ("failed", "infeasible"):
            result.failure.infeasible = cell.lower() == "infeasible"
            result.ClearField("missing")
    for result, cell in _filled(results, frame, "failure_reason", text=True):
        if result.HasField("failure"):
            result.failure.reason = cell


def _filled(results: list[trial_pb2.Result], frame: pd.DataFrame, name: str, text: bool) -> list[tuple[Any, Any]]:
    """The column's cells that are not NaN, each beside its row's result."""
    if name not in frame.columns:
        return []
    cells = map(_text, frame[name].tolist()) if text else _convert.column_floats(frame, name).tolist()
    return [(r, cell) for r, cell, filled in zip(results, cells, frame[name].notna(), strict=True) if filled]


def _text(cell: Any) -> str:
    """pandas turns a column of whole numbers into floats once it has a gap."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def trials_frame(trials: Iterable["Trial"], spec: session_pb2.SessionSpec) -> pd.DataFrame:
    """The columns of `sonde export`, indexed by trial id."""
    names = {response.name: value_names(response) for response in spec.responses}
    rows = {}
    for trial in trials:
        row: dict[str, Any] = trial.point
        for name, value in trial.values.items():
            row.update(zip(names[name], np.atleast_1d(value).tolist(), strict=True))
        row.update({name + _STDDEV: stddev for name, stddev in trial.message.stddevs.items()})
        row.update({_METADATA + key: text for key, text in trial.message.metadata.items()})
        reason = trial.message.failure.reason
        rows[trial.id] = dict(row, trial_state=trial.state, failure_reason=reason, trial_excluded=trial.excluded)
    columns = [parameter.name for parameter in spec.parameters] + [name for each in names.values() for name in each]
    columns += ["trial_state", "failure_reason", "trial_excluded"]
    columns += sorted({name for row in rows.values() for name in row}.difference(columns))
    return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="trial_id"), columns=columns)
