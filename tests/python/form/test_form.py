import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semaphone as sp
from semaphone.form.form_array import as_form


def long_table(times, values):
    rows = [
        (token, time, value, f"s{token % 2}")
        for token, own in enumerate(zip(times, values, strict=True))
        for time, value in zip(*own, strict=True)
    ]
    return pd.DataFrame(rows, columns=["traj", "step", "f2", "speaker"])


def read(table, **options):
    return sp.Form.from_table(table, token="traj", time="step", values=["f2"], **options)


@pytest.mark.slow
@given(st.integers(0, 10_000))
def test_a_long_table_in_any_order_and_with_gaps_equals_the_wide_one(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(8, 5))
    values[1:, 1:-1][rng.random((7, 3)) < 0.3] = np.nan
    table = long_table([[0, 10, 20, 50, 100]] * 8, values).dropna().sample(frac=1, random_state=rng)
    form, tokens = read(table, unit="Hz")
    wide = pd.DataFrame(values, columns=[f"f2_{time}" for time in (0, 10, 20, 50, 100)])
    other = sp.Form.from_table(wide, values="f2")[0]
    for own in (form, other):
        np.testing.assert_array_equal(np.asarray(own)[:, 0], values)
        assert own.times.tolist() == [0, 10, 20, 50, 100]
    assert (form.unit, tokens["speaker"].tolist()) == ("Hz", ["s0", "s1"] * 4)


def test_tokens_with_their_own_times_are_normalized_and_keep_their_gaps():
    times = [np.linspace(1, 1.2, 11), np.linspace(5, 5.1, 6), np.delete(np.arange(11.0), [4, 5, 6])]
    values = [(own - own[0]) / np.ptp(own) for own in times]
    found = np.asarray(read(long_table(times, values), steps=11)[0])[:, 0]
    np.testing.assert_allclose(found[:2], [np.linspace(0, 1, 11)] * 2, atol=1e-9)
    assert np.flatnonzero(np.isnan(found[2])).tolist() == [4, 5, 6]


def test_frames_a_fixed_time_apart_are_normalized_too():
    times = [np.arange(count) * 10.0 for count in (8, 9, 10, 11)]
    form = read(long_table(times, [own / own[-1] for own in times]))[0]
    np.testing.assert_allclose(np.asarray(form)[:, 0, -1], 1)


def test_ids_that_do_not_tell_tokens_apart_are_refused():
    table = long_table([[0, 1]] * 4, np.ones((4, 2)))
    table["traj"] //= 2
    with pytest.raises(sp.InputError, match="several rows for traj 0 at step 0"):
        read(table)
    form = sp.Form.from_table(table, token=["speaker", "traj"], time="step", values="f2")[0]
    assert len(form) == 4


def test_a_token_that_cannot_be_measured_keeps_its_row_and_says_why(tokens):
    few = tokens.head(3).assign(end=lambda x: x["start"] + [0.2, 0.005, 0.2])
    form = sp.measure(few)
    assert form.faults.tolist() == ["", "too short", ""]
    assert form.take([2, 0]).ids["token_id"].tolist() == few["token_id"][[2, 0]].tolist()


def test_an_array_remembers_its_tokens_only_while_its_rows_are_theirs(form, tokens):
    rows = np.array([5, 2, 9])
    for kept in (form[rows], (2 * form).copy()[rows], pickle.loads(pickle.dumps(form[rows, :]))):
        assert as_form(kept).ids["token_id"].tolist() == tokens["token_id"][rows].tolist()
    for lost in (np.roll(form, 1, axis=0), form.take(rows, axis=0), form[:, :3]):
        assert as_form(lost).ids.empty
    assert as_form(form[:, :3]).unit == ""
