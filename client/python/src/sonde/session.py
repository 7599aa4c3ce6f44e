"""One campaign."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
from google.protobuf import struct_pb2
from tqdm.auto import tqdm

from . import _convert, _results, spec
from ._connection import Connection, File
from .errors import warn
from .trial import Batch, Tolerated, Trial
from .v1 import admin_pb2, analysis_pb2, session_pb2, trial_pb2

Names = str | Sequence[str]
_UPDATABLE = ("parameters", "responses", "constraints", "pool", "strategy", "budget")


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Session:
    """A campaign on the server, from `Client.create` or `Client.session`. Threads may share it."""

    def __init__(self, connection: Connection, message: session_pb2.Session) -> None:
        self._connection = connection
        self._message = message

    @property
    def id(self) -> str:
        return self._message.session_id

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self._message.spec.parameters]

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    def info(self) -> dict[str, Any]:
        """The current spec, the strategy in full, and the number of trials in each state under "counts"."""
        return dict(_convert.plain(self._refresh()))

    def suggest(
        self,
        count: int = 1,
        *,
        fixed: Mapping[str, Any] | None = None,
        shared: Names = (),
        replicates: int = 0,
        controls: Sequence[Mapping[str, Any]] = (),
        lease: float | timedelta | None = None,
        client_id: str = "",
        resume: bool = False,
    ) -> Batch:
        """The next experiments. There are fewer than `count` once the budget or the space runs out.

        `fixed` gives some parameters' values, and `shared` ones take one value for the whole batch. Trials expire
        after `lease` seconds. With `resume`, this `client_id`'s pending trials come first.
        """
        request = trial_pb2.SuggestNextRequest(
            count=count, shared=_listed(shared), replicates=replicates, client_id=client_id, resume=resume
        )
        _convert.set_point(request.fixed, fixed or {})
        for control in controls:
            _convert.set_point(request.controls.add(), control)
        if lease is not None:
            request.lease.FromTimedelta(lease if isinstance(lease, timedelta) else timedelta(seconds=lease))
        reply = self._call("SuggestNext", request)
        warn(reply.warnings, depth=1)
        return Batch(self, (Trial(self, trial) for trial in reply.trials), reply.shortfall_message)

    def run(
        self,
        count: int | None = None,
        *,
        client_id: str = "",
        tolerate: Tolerated = (),
        max_failures: int = 10,
        progress: bool | None = None,
        **options: Any,
    ) -> Iterator[Trial]:
        """Yields one trial after another, until there have been `count` or none is left.

        With a `client_id`, the trials that an earlier run left pending come first. A trial's `with` block swallows
        the exceptions in `tolerate` once it has reported them, and `max_failures` transient failures in a row raise
        RuntimeError. `progress` shows a bar, by default in a terminal or notebook. `options` are those of `suggest`.
        """
        waiting = list(self.trials("pending")) if client_id else []
        resumed = [trial for trial in waiting if trial.message.client_id == client_id]
        total = self._left(len(resumed), count)
        done = failures = 0
        hidden: Any = None if progress is None else not progress  # None leaves it to tqdm
        with tqdm(total=total, desc=self.id, unit="trial", disable=hidden) as bar:
            while count is None or done < count:
                batch = [resumed.pop(0)] if resumed else self.suggest(client_id=client_id, **options)
                if not batch:
                    return
                trial = Trial(self, batch[0].message, tolerate)
                yield trial
                failures = failures + 1 if trial.state == "failed" else 0
                if failures >= max_failures:
                    raise RuntimeError(
                        f"{failures} trials in a row failed, the last with {trial.message.failure.reason}"
                    )
                if not failures:
                    done += 1
                    bar.update()

    def report(self, results: pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Batch:
        """Stores a row for each result, all or none. NaN declares that response missing.

        Rows with a `trial_id`, as a column or as the index, answer those trials. Others were never suggested, and
        need every parameter. Further columns are those of `frame`.
        """
        request = trial_pb2.ReportResultRequest()
        _results.add_frame(request, _convert.as_frame(results, self.parameter_names), self._refresh().spec)
        reply = self._call("ReportResult", request)
        warn(reply.warnings, depth=1)
        return Batch(self, (Trial(self, trial) for trial in reply.trials))

    def trials(self, states: Names = ()) -> Batch:
        """All trials, or those in some states, oldest first."""
        request = trial_pb2.ListTrialsRequest(page_size=100_000, states=[state.upper() for state in _listed(states)])
        trials = Batch(self, [])
        while True:
            page = self._call("ListTrials", request)
            trials.extend(Trial(self, trial) for trial in page.trials)
            request.page_token = page.next_page_token
            if not request.page_token:
                return trials

    def frame(self) -> pd.DataFrame:
        """A row for each trial, indexed by its id, with the columns of `sonde export`."""
        trials = self.trials()
        return _results.trials_frame(trials, self._refresh().spec)

    def predict(self, points: Any, responses: Names = ()) -> pd.DataFrame:
        """NAME_mean and NAME_stddev at each point, and in_spec_probability if the spec has limits.

        `points` is a frame, whose index is kept, a dict of columns or single values, a list of dicts, or an array
        with a column for each parameter in spec order. The stddev is the function's, without measurement noise.
        """
        frame = _convert.as_frame(points, self.parameter_names)
        request = analysis_pb2.GetPosteriorRequest(responses=_listed(responses))
        _convert.set_table(request.points, frame, self._message.spec.parameters)
        reply = self._call("GetPosterior", request)
        columns = {
            f"{response.name}_{part}": _convert.get_floats(response, part)
            for response in reply.responses
            for part in ("mean", "stddev")
        }
        if reply.in_spec_probability:
            columns["in_spec_probability"] = _convert.get_floats(reply, "in_spec_probability")
        return pd.DataFrame(columns, index=frame.index)

    def best(self, fixed: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The best setting anywhere, under "predicted", and the best of those run, under "measured"."""
        request = analysis_pb2.GetBestRequest()
        _convert.set_point(request.fixed, fixed or {})
        reply = self._call("GetBest", request)
        warn(reply.warnings, depth=1)
        settings = {name: getattr(reply, name) for name in ("predicted", "measured") if reply.HasField(name)}
        return {name: dict(_convert.plain(best), point=self._point(best.point)) for name, best in settings.items()}

    def diagnostics(self, responses: Names = ()) -> dict[str, Any]:
        """Whether to stop, under "can_stop" and "advice", and each response's health by name under "responses"."""
        request = analysis_pb2.GetDiagnosticsRequest(responses=_listed(responses))
        return _by_name(self._call("GetDiagnostics", request))

    def statistics(self, responses: Names = (), probabilities: Sequence[float] = ()) -> dict[str, Any]:
        """Each response's mean, variance and quantiles under the input distributions, by name under "responses"."""
        request = analysis_pb2.GetStatisticsRequest(responses=_listed(responses), probabilities=probabilities)
        return _by_name(self._call("GetStatistics", request))

    def sensitivity(self, responses: Names = ()) -> pd.DataFrame:
        """Each parameter's Sobol indices over these responses, with their 95% intervals."""
        reply = self._call("GetSensitivity", analysis_pb2.GetSensitivityRequest(responses=_listed(responses)))
        columns = {
            kind + suffix: [getattr(getattr(index, kind), part) for index in reply.overall]
            for kind in ("first_order", "total")
            for suffix, part in (("", "value"), ("_lower", "lower"), ("_upper", "upper"))
        }
        return pd.DataFrame(columns, index=pd.Index([index.parameter for index in reply.overall], name="parameter"))

    def calibrate(self, sample_count: int | None = None, *, ignore_surrogate_variance: bool = False) -> dict[str, Any]:
        """The parameters' posterior given the observations, with a frame of draws under "samples"."""
        request = analysis_pb2.CalibrateRequest(
            sample_count=sample_count, ignore_surrogate_variance=ignore_surrogate_variance
        )
        reply = self._call("Calibrate", request)
        samples = _convert.get_table(reply.samples)
        reply.ClearField("samples")
        return dict(_convert.plain(reply), samples=samples)

    def update(self, **changes: Any) -> None:
        """Replaces any of parameters, responses, constraints, pool, strategy and budget, as `create` takes them."""
        if not changes or not changes.keys() <= set(_UPDATABLE):
            raise TypeError(f"update got {list(changes)}, but needs some of {list(_UPDATABLE)}")
        request = session_pb2.UpdateSessionRequest(spec=spec.build(**{**changes, "pool": None}))
        request.update_mask.paths.extend(changes)
        if changes.get("pool") is not None:
            spec.set_pool(request.spec, changes["pool"], request.spec.parameters or self._message.spec.parameters)
        self._message = self._call("UpdateSession", request)
        warn(self._message.warnings, depth=1)

    def export(self, path: File) -> None:
        """Writes the whole session, with its history, to a file for `Client.import_session`."""
        request = admin_pb2.ExportSessionRequest()
        parts: list[bytes] = []
        while not parts or request.page_token:
            part = self._call("ExportSession", request)
            parts.append(part.data)
            request.page_token = part.next_page_token
        Path(path).write_bytes(b"".join(parts))

    def delete(self, *, force: bool = False) -> None:
        """A session that has results needs `force`."""
        self._call("DeleteSession", session_pb2.DeleteSessionRequest(force=force))

    def _call(self, method: str, request: Any) -> Any:
        request.session_id = self.id
        return self._connection.call(method, request)

    def _refresh(self) -> session_pb2.Session:
        self._message = self._call("GetSession", session_pb2.GetSessionRequest())
        return self._message

    def _left(self, resumed: int, count: int | None) -> int | None:
        """How many trials a run can expect."""
        session = self._refresh()
        spent = session.counts.completed + session.counts.infeasible + session.counts.pending
        left = resumed + max(session.spec.budget - spent, 0) if session.spec.HasField("budget") else math.inf
        left = min(left, math.inf if count is None else count)
        return None if left == math.inf else int(left)

    def _point(self, point: struct_pb2.Struct) -> dict[str, Any]:
        """On the wire, every number is a float."""
        values: dict[str, Any] = {}
        for parameter in self._message.spec.parameters:
            value: Any = point[parameter.name]
            values[parameter.name] = int(value) if parameter.HasField("integer") and value.is_integer() else value
        return values


def _by_name(reply: Any) -> dict[str, Any]:
    fields = _convert.plain(reply)
    return dict(fields, responses={response.pop("name"): response for response in fields["responses"]})
