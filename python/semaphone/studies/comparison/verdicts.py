"""Each pair's verdicts on its form and its numeric responses, corrected for the number of pairs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from semaphone.errors import InputError
from semaphone.form.form import EMBEDDING
from semaphone.inference.contrast import ContrastTest, contrast_test, response_test, response_values
from semaphone.inference.covariates import two_levels
from semaphone.inference.sentences import holds_for
from semaphone.results.failures import TESTS, failure_lines, failure_table
from semaphone.results.stored_form import cell_means, cell_table
from semaphone.seeds import derive_seed
from semaphone.stats.permutation import false_discovery_rate
from semaphone.studies.comparison.method import VerdictOptions
from semaphone.studies.comparison.pairs import Pair, Tables, for_each_pair
from semaphone.studies.comparison.record import Record
from semaphone.studies.comparison.sample import Sample


@dataclass(frozen=True)
class PairDesign:
    """What a pair's test allowed for, and its other analyses follow.

    Attributes:
        covariates: The columns that it adjusted for.
        factors: The columns of items and minimal pairs.
        whole_units: The columns of which the group is a property.
    """

    covariates: tuple[str, ...]
    factors: tuple[str, ...]
    whole_units: tuple[str, ...]

    @property
    def kept_apart(self) -> str:
        """The column whose values a classifier must not have seen."""
        return [*self.whole_units, "speaker"][0]


@dataclass(frozen=True)
class PairTests:
    """A pair's tests, its design, each group's mean form as cells, and sentences on them."""

    form: ContrastTest
    responses: dict[str, ContrastTest]
    design: PairDesign
    cells: pd.DataFrame
    method: str
    remarks: list[str]


def judge_pairs(
    pairs: list[Pair], sample: Sample, options: VerdictOptions, record: Record
) -> dict[str, PairTests]:
    """Return the tests of each pair that has them. Each response is a family of its own."""
    tests: dict[str, PairTests] = for_each_pair(
        TESTS,
        partial(run_tests, options=options),
        lambda pair: (pair, sample.take(pair.rows(sample.tokens))),
        pairs,
        record,
    )
    if not tests:
        raise InputError(" ".join(failure_lines(failure_table(record.failures))))
    forms = _corrected({name: own.form for name, own in tests.items()})
    families = {
        response: _corrected(
            {
                name: own.responses[response]
                for name, own in tests.items()
                if response in own.responses
            }
        )
        for response in dict.fromkeys(["duration", *options.responses])
    }
    for name, own in tests.items():
        responses = {response: families[response][name] for response in own.responses}
        tests[name] = replace(own, form=forms[name], responses=responses)
        record.remark(name, *own.remarks)
    return tests


def run_tests(task: tuple[Pair, Sample], options: VerdictOptions) -> PairTests:
    """Test one pair's form, its duration and any other responses."""
    pair, sample = task
    tokens, form = sample.tokens, sample.form
    shared: dict[str, Any] = {
        "by": pair.by,
        "covariates": options.adjusted_for(tokens.columns, [pair.by]),
        "item": options.item,
        "pair_by": options.pair_by,
        "alpha": options.alpha,
        "n_draws": options.draws,
        "seed": derive_seed(options.seed, pair.name),
    }
    test = contrast_test(form, tokens, basis=options.basis, **shared)
    labels, responses, remarks = two_levels(tokens, pair.by)[1], {}, []
    for response in dict.fromkeys(["duration", *options.responses]):
        known = np.isfinite(response_values(tokens, response)[0])
        if not known.all():
            remarks.append(f"{(~known).sum()} tokens have no {response}, and are not in its test.")
        if min(known[labels == 0].sum(), known[labels == 1].sum()) >= 2:
            responses[response] = response_test(tokens[known], response, **shared)
    cells = cell_table(form)
    for number, key in enumerate("ab") if form.kind != EMBEDDING else ():
        cells[f"mean_{key}"], cells[f"measured_{key}"] = cell_means(form.values[labels == number])
    units = test.model.designs[pair.by].factors
    items = tuple(unit.name for unit in units if unit.role in ("item", "pair"))
    whole = tuple(unit.name for unit in units if unit.between and unit.role != "recording")
    design = PairDesign(test.covariates, items, whole)
    method = options.described(test.covariates, test.resolution)
    return PairTests(test, responses, design, cells, method, remarks)


def verdict_tables(pair: Pair, tests: PairTests) -> Tables:
    """Return a pair's rows of the tables that its tests fill."""
    test, duration = tests.form, tests.responses["duration"]
    row = {
        **pair.columns,
        **dict(zip(("word_a", "word_b", "n_a", "n_b"), test.levels + test.counts, strict=True)),
        **_verdict(test),
        "region_share": test.region.mean(),
        "duration_difference_ms": duration.effect_size,
        "duration_p_value": duration.p_value,
        "duration_q_value": duration.q_value,
        "duration_verdict": duration.verdict,
        "design": test.design,
        "holds_for": holds_for(test.limits),
    }
    found = {"difference": test.difference, "margin": test.margin, "region": test.region}
    design = {
        "design": test.design,
        "kept_apart": tests.design.kept_apart,
        "smallest_p_value": test.finding.smallest_p_value,
        "method": tests.method,
    }
    return {
        "pairs": pd.DataFrame([row]),
        "surfaces": tests.cells.assign(**{name: x.ravel() for name, x in found.items()}),
        "responses": pd.DataFrame(
            {"response": k} | _verdict(x) for k, x in tests.responses.items()
        ),
        "balance": test.balance,
        "suggestions": test.suggestions,
        "designs": pd.DataFrame([design]),
    }


def _corrected(tests: dict[str, ContrastTest]) -> dict[str, ContrastTest]:
    q_values = false_discovery_rate([test.p_value for test in tests.values()] or [1])
    return {name: tests[name].corrected(q) for name, q in zip(tests, q_values, strict=False)}


def _verdict(test: ContrastTest) -> dict[str, object]:
    low, high = test.effect_interval
    names = ("unit", "p_value", "q_value", "p_unadjusted", "verdict", "sentence")
    effect = {"effect_size": test.effect_size, "effect_low": low, "effect_high": high}
    return effect | {name: getattr(test, name) for name in names}
