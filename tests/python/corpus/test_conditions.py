"""Conditions and groups, as users type them."""

import numpy as np
import pandas as pd
import pytest

import semaphone as sp
from semaphone.corpus.conditions import group_column, parse_conditions, parse_groups

TOKENS = pd.DataFrame(
    {
        "next_phone": ["N", "M", "AE1", "T", None],
        "sampa_phone": ["s", "S", "s", "Z", "S"],
        "rate": [3.0, 4.0, 5.0, np.nan, 6.0],
        "place in word": [1, 2, 1, 2, 1],
        "sex": ["F", "f ", "M", "M", ""],
    }
)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        (["next_phone in N, M, NG"], [0, 1]),
        (['next_phone %in% c("n", "m")'], [0, 1]),
        (["next_phone not in [N, M]"], [2, 3]),
        (["next_phone=AE"], [2]),
        (["sampa_phone == S"], [1, 4]),
        (["sampa_phone = z"], [3]),
        (["rate>=4", "rate < 6"], [1, 2]),
        (["rate != 4"], [0, 2, 4]),
        (["place in word=2"], [1, 3]),
        (["sex=F", "sex=M"], [0, 1, 2, 3]),
        (["next_phone like a*, ?"], [0, 1, 2, 3]),
        (["next_phone like a?1"], [2]),
        (["sex != F"], [2, 3]),
        ({"rate": [3, "5"], "sex": "m"}, [2]),
    ],
)
def test_a_condition_chooses_the_rows_that_it_says(where, rows):
    marks = [one.holds(TOKENS[one.column]) for one in parse_conditions(where)]
    assert np.flatnonzero(np.all(marks, axis=0)).tolist() == rows


def test_groups_are_made_from_values_and_leave_the_unknown_empty():
    def made(groups):
        return (
            pd.Series(group_column(parse_groups(groups), TOKENS)).astype(object).fillna("").tolist()
        )

    assert made({"nasal": "next_phone in N, M"}) == [*["nasal"] * 2, *["not nasal"] * 2, ""]
    assert made(["tempo:slow = rate < 4", "tempo:fast = rate>=5"]) == [
        "slow",
        "",
        "fast",
        "",
        "fast",
    ]
    with pytest.raises(sp.InputError, match="slow and fast of 'tempo' share 1 tokens"):
        made(["tempo:slow = rate <= 4", "tempo:fast = rate >= 4"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "rate > fast"}, "compare with one number"),
        ({"where": "sex"}, "COLUMN=VALUE"),
        ({"groups": "next_phone in N"}, "NAME = CONDITION"),
    ],
)
def test_a_malformed_one_is_explained(options, message):
    with pytest.raises(sp.InputError, match=message):
        sp.TokenOptions(**options)
