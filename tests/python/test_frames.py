"""Arrays and frames, in and out."""

import sys
from typing import Any

import numpy as np
import pandas as pd
import pytest
import sonde
from sonde import _convert
from sonde.v1 import analysis_pb2, table_pb2

OFFSETS = {"Ar": 0, "N₂": 10}


@pytest.fixture
def measured(client: sonde.Client) -> sonde.Session:
    """y = 2 x, and 10 more under nitrogen."""
    session = client.create("measured", {"x": (0, 1), "gas": list(OFFSETS)}, "y", strategy="variance", seed=1)
    old = pd.DataFrame({"x": np.linspace(0, 1, 12), "gas": list(OFFSETS) * 6})
    session.report(old.assign(y=2 * old["x"] + old["gas"].map(OFFSETS)))
    return session


def test_a_plate_goes_out_and_comes_back_as_a_frame(client: sonde.Client) -> None:
    session = client.create("plate", {"x": (0, 1)}, ["a", "b"])
    plate = session.suggest(3).frame()
    plate["a"] = [1, np.nan, np.nan]
    plate["a_stddev"] = [0.5, np.nan, np.nan]
    plate["metadata.well"] = ["A1", "A2", None]
    plate["trial_state"] = [None, None, "failed"]
    plate.loc[plate.index[0], "x"] = 0.312
    assert [trial.state for trial in session.report(plate)] == ["pending", "pending", "failed"]
    session.report(pd.DataFrame({"b": pd.array([pd.NA, 4], dtype="Int64")}, index=plate.index[:2]))

    frame = session.frame()
    assert list(frame["trial_state"]) == ["completed", "completed", "failed"]
    columns = ["x", "a", "a_stddev"]
    pd.testing.assert_frame_equal(frame[columns], plate[columns])
    assert list(frame["metadata.well"][:2]) == ["A1", "A2"]
    assert [list(trial.message.missing) for trial in session.trials()] == [["b"], ["a"], []]


def test_a_frame_with_a_doubtful_column_stores_nothing(client: sonde.Client) -> None:
    session = client.create("doubt", {"x": (0, 1)}, ["a", "b"])
    with pytest.raises(ValueError, match="'B' is not in the spec"):
        session.report({"x": [0.5], "a": [1], "B": [2]})
    with pytest.raises(ValueError, match="'a' must be one column of numbers"):
        session.report([{"x": 0.5, "a": "1,5"}])
    assert session.frame().empty


def test_a_vector_output_is_an_array_with_gaps(client: sonde.Client) -> None:
    session = client.create("vector", {"x": (0, 1)}, {"head": {"axis": {"values": np.array([1e-7, 0.5, 2, 1e15])}}})
    (trial,) = session.suggest()
    trial.report(head=np.array([1, np.nan, 3, 4]))
    np.testing.assert_array_equal(trial.values["head"], [1, np.nan, 3, 4])
    (copy,) = session.report(session.frame().reset_index(drop=True).assign(x=0.123))
    np.testing.assert_array_equal(copy.values["head"], [1, np.nan, 3, 4])


def test_suggestions_come_from_a_pool(client: sonde.Client) -> None:
    pool = pd.DataFrame({"gas": pd.Categorical(["Ar", "N₂"]), "x": [0.1 + 0.2, 0.7], "price": [1, 2]})
    session = client.create("pool", {"x": (0, 1), "gas": list(OFFSETS)}, "y", pool=pool)
    assert sorted(tuple(trial.point.values()) for trial in session.suggest(3)) == [(0.1 + 0.2, "Ar"), (0.7, "N₂")]
    session.update(pool=[{"x": 0.5, "gas": "Ar"}])
    assert [trial["x"] for trial in session.suggest(3)] == [0.5]


@pytest.mark.parametrize(
    "points",
    [
        pd.DataFrame({"gas": ["N₂", "N₂"], "note": "", "x": [0.25, 0.75]}),
        {"x": np.array([0.25, 0.75], dtype=">f4"), "gas": "N₂"},
        [{"x": 0.25, "gas": "N₂"}, {"gas": "N₂", "x": 0.75}],
        np.array([[0.25, "N₂"], [0.75, "N₂"]], dtype=object),
    ],
)
def test_points_come_in_any_usual_form(measured: sonde.Session, points: Any) -> None:
    np.testing.assert_allclose(measured.predict(points)["y_mean"], [10.5, 11.5], atol=0.2)


def test_bad_points_are_named(measured: sonde.Session) -> None:
    with pytest.raises(ValueError, match="'gas' has no label in row 'b'"):
        measured.predict(pd.DataFrame({"x": 0, "gas": ["Ar", None]}, index=["a", "b"]))
    with pytest.raises(ValueError, match="no column 'gas'"):
        measured.predict({"x": 0.5})
    with pytest.raises(sonde.InvalidArgument, match="He"):
        measured.predict({"x": 0.5, "gas": "He"})


def test_a_million_points_pass_through_no_python_loop(measured: sonde.Session) -> None:
    random = np.random.default_rng(0)
    points = pd.DataFrame({"x": random.random(1_000_000), "gas": random.choice(list(OFFSETS), 1_000_000)})
    lines = 0

    def count(*event: Any) -> Any:
        nonlocal lines
        lines += 1
        return count

    sys.settrace(count)
    try:
        predicted = measured.predict(points)
    finally:
        sys.settrace(None)
    assert 0 < lines < 100_000
    np.testing.assert_allclose(predicted["y_mean"], 2 * points["x"] + points["gas"].map(OFFSETS), atol=0.5)


@pytest.mark.parametrize("size", [0, 1, 16, 2048])
def test_arrays_move_as_protobuf_would_move_them(size: int) -> None:
    values = np.random.default_rng(size).normal(size=2 * size)[::2]
    column = table_pb2.Column()
    _convert.set_floats(column, "numbers", values)
    assert column == table_pb2.Column(numbers=values.tolist())
    message = analysis_pb2.GetPosteriorResponse.Prediction(name="y", mean=values, stddev=[1], noise_stddev=2)
    message.MergeFromString(b"\x78\x01")  # a field from a later server
    np.testing.assert_array_equal(_convert.get_floats(message, "mean"), values)


def test_the_analyses_of_a_known_function(client: sonde.Client) -> None:
    responses = {"y": {"observed": {"value": 0.9, "stddev": 0.1}}}
    strategy = {"custom": {"surrogate": {"polynomial_chaos": {}}, "exploit": {"variance": {}}}}
    session = client.create("known", {"a": (0, 1), "b": (0, 1)}, responses, strategy=strategy, seed=1)
    runs = session.suggest(20).frame()
    session.report(runs.assign(y=2 * runs["a"] + runs["b"]))
    assert session.statistics()["responses"]["y"]["mean"]["value"] == pytest.approx(1.5, abs=0.02)
    assert session.sensitivity()["total"].to_dict() == pytest.approx({"a": 0.8, "b": 0.2}, abs=0.02)
    samples = session.calibrate(500)["samples"]
    assert (2 * samples["a"] + samples["b"]).mean() == pytest.approx(0.9, abs=0.05)
