"""What a measure must add to: a word's length and frequency. Most measures follow both."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from semaphone.errors import InputError
from semaphone.io.cell_types import as_numbers
from semaphone.ldl.measures import PRECISION
from semaphone.studies.lexicon.words import WordTable

_COUNTS, _LOGGED = ("frequency", "freq"), ("log_frequency", "log_freq", "logfreq", "zipf")
FREQUENCY_COLUMNS = _LOGGED + _COUNTS
_ENGLISH_SHARE, _RAREST_ZIPF = 0.9, 1.5
# Each further term of a control's curve needs this many more words.
_WORDS_A_TERM = 15
_MOST_MISSING = 0.1
_LEAST_VARYING_WORDS = 5
_LEAST_RESIDUAL_DF = 5
# A measure is a copy of the controls if they leave less than this share of its variance.
_COPY = 0.02


def add_word_controls(
    tokens: pd.DataFrame, words: WordTable, without: Collection[str], response: str
) -> tuple[pd.DataFrame, list[str], str | None]:
    """Return the tokens with their words' controls, those columns' names, and whence frequency is.

    ``word_group`` joins entries that are spelled or pronounced alike, and ``word_base`` those that
    share a content lexome. The responses of either are not independent.
    """
    table, source = words.table, None
    own = pd.DataFrame(index=table.index)
    if "length" not in without:
        own["word_length"] = list(map(len, words.forms))
        if (letters := table["word"].str.len()).ne(own["word_length"]).any():
            own["spelling_length"] = letters
    if response in own:
        raise InputError(f"The response {response!r} has the name of a control. Rename it.")
    names = list(own)
    own["word_group"] = _alike(table["word"].str.lower(), pd.Series(map(tuple, words.forms)))
    bases = [
        lexomes[0] if real else "" for lexomes, real in zip(words.lexomes, words.real, strict=True)
    ]
    own["word_base"] = _alike(own["word_group"], pd.Series(bases).replace("", None))
    own = own.reindex(tokens["entry"].to_numpy()).set_axis(tokens.index)
    tokens = tokens.assign(**own)
    if "frequency" not in without:
        logged, source = log_frequencies(tokens, response)
        if logged is not None:
            tokens["log_frequency"] = logged
            names.append("log_frequency")
    if tokens["pseudoword"].nunique() > 1:
        names.append("pseudoword")
    return tokens, names, source


def control_curves(words: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return the terms of each control's curve, (words, terms), with more for more words.

    A response that bends with length would otherwise be credited to a measure that bends too.
    """
    allowed, curves = max(len(words) // _WORDS_A_TERM, 1), {}
    for name, column in words.items():
        values = column.to_numpy(float)
        z = (values - values.mean()) / (values.std() or 1)
        if name == "word_length":
            terms = [z, np.log(values), z**2, z**3]
        elif name == "spelling_length":
            terms = [z, np.log(values)]
        else:
            terms = [z, z**2, z**3]
        curves[str(name)] = np.column_stack(terms[:allowed])
    if allowed >= 4 and {"word_length", "log_frequency"} <= curves.keys():
        both = curves["word_length"][:, :1] * curves["log_frequency"][:, :1]
        curves["word_length by log_frequency"] = both
    return curves


def independent_columns(terms: Collection[np.ndarray], n_rows: int) -> np.ndarray:
    """Return uncorrelated columns of unit variance that, with a constant, span the same terms."""
    matrix = np.column_stack([np.empty((n_rows, 0)), *terms]).astype(float)
    matrix -= matrix.mean(axis=0)
    spreads = matrix.std(axis=0)
    matrix = matrix[:, spreads > 1e-12] / spreads[spreads > 1e-12]
    vectors, sizes, _ = np.linalg.svd(matrix, full_matrices=False)
    return vectors[:, sizes > 1e-8 * np.sqrt(n_rows)] * np.sqrt(n_rows)


def why_untestable(
    values: np.ndarray, weights: np.ndarray, controls: dict[str, np.ndarray], groups: np.ndarray
) -> str | None:
    """Say why a measure cannot be told from the controls, if it cannot.

    Args:
        values: The measure for each word.
        weights: The words' numbers of tokens.
        controls: Each control's terms, (words, terms).
        groups: Each word's ``word_group``.
    """
    known = ~np.isnan(values)
    if (missing := np.average(~known, weights=weights)) > _MOST_MISSING:
        return f"is missing for {missing:.0%} of tokens"
    values, groups = values[known], groups[known]
    controls = {name: terms[known] for name, terms in controls.items()}
    basis = independent_columns(controls.values(), len(values))
    if len(set(groups)) - basis.shape[1] - 2 < _LEAST_RESIDUAL_DF:
        return "has too few words to be tested"
    differing = np.abs(values - np.median(values)) > PRECISION * np.abs(values).max()
    if (count := len(set(groups[differing]))) < _LEAST_VARYING_WORDS:
        return f"is the same for all {f'but {count} of the ' if count else ''}words"
    centred = values - values.mean()

    def share_left(terms: np.ndarray) -> float:
        explained = np.sum((terms.T @ centred) ** 2) / len(centred) / (centred @ centred)
        return float((1 - explained) * (len(centred) - 1) / (len(centred) - 1 - terms.shape[1]))

    if share_left(basis) >= _COPY:
        return None
    alone = (
        x for x in controls if share_left(independent_columns([controls[x]], len(values))) < _COPY
    )
    return f"is a copy of {next(alone, 'the controls').replace('_', ' ')}"


def _alike(*labels: pd.Series) -> np.ndarray:
    """Number the sets of rows that are linked by having one of the labels in common."""
    links = []
    for column in labels:
        codes = pd.factorize(column)[0]
        rows = np.flatnonzero(codes >= 0)
        shape = len(codes), len(codes)
        first = rows[np.unique(codes[rows], return_index=True)[1]]
        links.append(sparse.csr_array((np.ones(len(rows)), (rows, first[codes[rows]])), shape))
    return connected_components(sum(links[1:], links[0]), directed=False)[1]


def log_frequencies(tokens: pd.DataFrame, response: str) -> tuple[pd.Series | None, str | None]:
    """Return each row's log frequency and its source, unless that is unknown or is the response."""
    columns = {str(name).lower(): name for name in tokens}
    if response.lower() in FREQUENCY_COLUMNS:
        return None, None
    for name in filter(columns.__contains__, FREQUENCY_COLUMNS):
        values = as_numbers(tokens[columns[name]], "The table of words or tokens")
        if values.nunique() > 1:
            if name in _COUNTS and values.min() >= 0:
                values = np.log10(values.clip(lower=values[values > 0].min() / 2))
            # A word's frequency is one number, should its tokens not all say so.
            return values.groupby(tokens["entry"]).transform("mean"), columns[name]
    from wordfreq import zipf_frequency

    spellings = tokens["word"].astype("str")
    real = spellings[tokens["pseudoword"].eq(False)].unique()
    zipf = pd.Series({word: zipf_frequency(word, "en") for word in real}, dtype=float)
    if len(zipf) and (zipf >= _RAREST_ZIPF).mean() >= _ENGLISH_SHARE:
        return spellings.map(zipf).astype(float).fillna(0).clip(lower=1), "wordfreq"
    return None, None
