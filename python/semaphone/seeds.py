"""Random streams that depend on a seed and a name, never on the order in which work is done."""

import hashlib

import numpy as np


def derive_seed(seed: int, *names: object) -> int:
    """Return a 31-bit seed of its own for the piece of work that ``names`` identify."""
    text = "\0".join(str(part) for part in (int(seed), *names))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest(), "big") >> 1


def random_stream(seed: int, *names: object) -> np.random.Generator:
    """Return the generator for one named piece of work.

    >>> bool(random_stream(0, "folds").random() == random_stream(0, "folds").random())
    True
    """
    return np.random.default_rng(derive_seed(seed, *names))
