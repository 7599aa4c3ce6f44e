"""One experiment, and a batch of them."""

from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _convert, _results
from .errors import Error, Infeasible, warn
from .v1 import trial_pb2

if TYPE_CHECKING:
    from .session import Session

Tolerated = type[Exception] | tuple[type[Exception], ...]
_LONGEST_REASON = 1000


class Trial:
    """A setting to run. `trial["kelvin"]` is one parameter's value.

    In a `with` block, an exception reports a transient failure and goes on up, and `Infeasible` reports an infeasible
    setting and ends the block.
    """

    def __init__(self, session: "Session", message: trial_pb2.Trial, tolerate: Tolerated = ()) -> None:
        self._session = session
        self._tolerate = tolerate
        self.message = message
        """The API's Trial, as last seen."""

    @property
    def id(self) -> str:
        return self.message.trial_id

    @property
    def state(self) -> str:
        """One of "pending", "completed", "infeasible", "failed", "abandoned" and "expired"."""
        return str(trial_pb2.Trial.State.Name(self.message.state)).lower()

    @property
    def excluded(self) -> bool:
        return self.message.excluded

    @property
    def point(self) -> dict[str, Any]:
        """Each parameter's value, in spec order: a float, an int or a label."""
        return self._session._point(self.message.point)

    def __getitem__(self, parameter: str) -> Any:
        return self.point[parameter]

    @property
    def values(self) -> dict[str, Any]:
        """What was measured: a float, or for a vector output an array with NaN in its gaps."""
        values: dict[str, Any] = dict(self.message.values)
        for name, series in self.message.series.items():
            values[name] = _convert.get_floats(series, "values")
            values[name][list(series.gaps)] = np.nan
        return values

    def __repr__(self) -> str:
        return f"Trial(id={self.id!r}, state={self.state!r}, point={self.point}, values={self.values})"

    def report(
        self,
        values: Mapping[str, Any] | None = None,
        /,
        *,
        stddevs: Mapping[str, float] | None = None,
        point: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        **named: Any,
    ) -> None:
        """Stores responses, given in a dict or as keywords. Others may follow later; None declares one missing.

        `point` has the settings really used, where they differ. NaN is a gap in a vector output, and refused alone.
        """
        result = trial_pb2.Result()
        _results.fill(result, {**(values or {}), **named}, stddevs, point, metadata)
        self._send(result)

    def fail(self, reason: str = "", *, infeasible: bool = False) -> None:
        """Reports that there is no result. Unless the setting is to blame, this teaches nothing and costs no budget."""
        text = reason[:_LONGEST_REASON].encode(errors="replace").decode()
        self._send(trial_pb2.Result(failure=trial_pb2.Failure(infeasible=infeasible, reason=text)))

    def abandon(self, reason: str = "") -> None:
        """Gives up a pending trial, which returns its budget."""
        request = trial_pb2.AbandonTrialsRequest(trial_ids=[self.id], reason=reason)
        self.message = self._session._call("AbandonTrials", request).trials[0]

    def amend(
        self,
        values: Mapping[str, Any] | None = None,
        /,
        *,
        stddevs: Mapping[str, float] | None = None,
        point: Mapping[str, Any] | None = None,
        metadata: Mapping[str, Any] | None = None,
        excluded: bool | None = None,
        reason: str = "",
        **named: Any,
    ) -> None:
        """Corrects what is given, or leaves the trial out of the model. The history keeps what it was."""
        request = trial_pb2.AmendTrialRequest(result=trial_pb2.Result(trial_id=self.id), reason=reason)
        _results.fill(request.result, {**(values or {}), **named}, stddevs, point, metadata)
        if excluded is not None:
            request.excluded = excluded
        self.message = self._session._call("AmendTrial", request)

    def history(self) -> list[dict[str, Any]]:
        """Every state that it has had, oldest first, with the time, the author and the reason."""
        reply = self._session._call("GetTrialHistory", trial_pb2.GetTrialHistoryRequest(trial_id=self.id))
        return [_convert.plain(revision) for revision in reply.revisions]

    def __enter__(self) -> "Trial":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        # After a report that did not get through, the experiment has not failed, and its result can still be sent.
        if error is None or isinstance(error, Error):
            return False
        if isinstance(error, Infeasible):
            self.fail(str(error), infeasible=True)
            return True
        if self.state == "pending":
            self.fail(f"{type(error).__name__}: {error}".removesuffix(": "))
        return isinstance(error, self._tolerate)

    def _send(self, result: trial_pb2.Result) -> None:
        result.trial_id = self.id
        reply = self._session._call("ReportResult", trial_pb2.ReportResultRequest(results=[result]))
        self.message = reply.trials[0]
        warn(reply.warnings, depth=2)


class Batch(list[Trial]):
    """A list of trials."""

    def __init__(self, session: "Session", trials: Iterable[Trial], shortfall: str = "") -> None:
        super().__init__(trials)
        self._session = session
        self.shortfall = shortfall
        """Why there are fewer suggestions than were asked for, or empty."""

    def frame(self) -> pd.DataFrame:
        """The settings, indexed by trial id. Add the responses as columns, and give it to `Session.report`."""
        index = pd.Index([trial.id for trial in self], name="trial_id")
        return pd.DataFrame([trial.point for trial in self], index=index, columns=self._session.parameter_names)
