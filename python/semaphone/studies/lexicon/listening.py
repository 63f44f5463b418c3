"""A lexicon study's comprehension of recorded tokens."""

import numpy as np
import pandas as pd

from semaphone.form.measures import measure
from semaphone.ldl.sound import comprehend_sound
from semaphone.studies.lexicon.stages import Training, remembered


def sound_tables(
    tokens: pd.DataFrame, entries: pd.Index, training: Training, form: str
) -> dict[str, pd.DataFrame]:
    """Map the sound of the tokens that have an ``entry`` to its meaning, and test on new speakers.

    The words that have tokens compete. ``entries`` are those of the lexicon's rows.
    """
    tokens = tokens[tokens["entry"].notna()]
    sound = np.asarray(measure(tokens, form, device=training.device))
    heard = pd.DataFrame({"word": entries.get_indexer(tokens["entry"])})
    heard["speaker"] = tokens["speaker"].to_numpy()
    return remembered(_comprehend, sound, heard, tokens["token_id"], training, label="Listening")


def _comprehend(
    sound: np.ndarray, heard: pd.DataFrame, ids: pd.Series, training: Training
) -> dict[str, pd.DataFrame]:
    rows, labels = np.unique(heard["word"]), pd.Series(training.words)
    meanings = pd.DataFrame(training.lexicon.S[rows], rows)
    found = comprehend_sound(sound, heard, meanings, seed=training.options.seed)
    table = found.tokens.assign(
        **{x: found.tokens[x].map(labels) for x in ("word", "understood_as")}
    )
    table.insert(0, "token_id", ids.to_numpy())
    return {"sound": table, "sound_accuracy": found.accuracy}
