"""Token tables of millions of rows in little memory.

A packed table holds the text that repeats, such as paths and words, as categories. Users get plain
strings, and studies unpack only the rows that they choose.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from semaphone.corpus.folders.intervals import column, strings
from semaphone.io.arrow_memory import from_arrow

REPEATED = ("audio", "word", "speaker", "phone", "previous_phone", "next_phone", "word_as_written")
SLICE_ROWS = 200_000


def unpacked(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table with plain strings. The other columns are shared, not copied."""
    names = table.select_dtypes("category").columns.intersection(REPEATED)
    return table.assign(**{name: spelled_out(table[name].array) for name in names})


def spelled_out(values: pd.Categorical) -> pd.api.extensions.ExtensionArray:
    """Return categories as plain strings, without a Python object for each."""
    labels = strings(values.categories.array) if len(values.categories) else strings([])
    codes = (values.codes[rows] for rows in slices(len(values)))
    parts = [labels.take(pa.array(part, mask=part < 0)) for part in codes]
    return column(pa.chunked_array(parts, pa.large_string()))


def rows_of(table: pd.DataFrame, marked: np.ndarray) -> pd.DataFrame:
    """Return the marked rows, unpacked. ``table[marked]`` would first copy all of each text."""
    columns = {name: values.array[marked] for name, values in table.items()}
    return unpacked(pd.DataFrame(columns, table.index[marked], copy=False))


def slices(length: int) -> Iterator[slice]:
    """Divide rows into runs whose copies are small. There is always at least one."""
    return (slice(first, first + SLICE_ROWS) for first in range(0, max(length, 1), SLICE_ROWS))


def by_slices(function: Callable[[pd.DataFrame], np.ndarray], table: pd.DataFrame) -> np.ndarray:
    """Return ``function(table)``, for a function that takes each row by itself."""
    return np.concatenate([function(table.iloc[rows]) for rows in slices(len(table))])


def recording_slices(recording: np.ndarray) -> list[slice]:
    """Divide rows into runs of whole recordings, whose rows stand together."""
    firsts = np.flatnonzero(recording[1:] != recording[:-1]) + 1
    cuts = firsts[np.diff(firsts // SLICE_ROWS, prepend=0) > 0].tolist()
    return [slice(*edges) for edges in zip([0, *cuts], [*cuts, len(recording)], strict=True)]


def compress(table: pd.DataFrame, *, pack: bool = False) -> bytes:
    """Return a table as few bytes, for the cache or the way from a worker, and perhaps packed."""
    arrow = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    for at, name in enumerate(arrow.column_names):
        if pack and name in REPEATED:
            arrow = arrow.set_column(at, name, arrow[name].dictionary_encode())
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, arrow.schema, options=options) as writer:
        writer.write_table(arrow, SLICE_ROWS)
    return bytes(sink.getvalue())


def decompress(parts: list[bytes]) -> pd.DataFrame:
    """Join compressed tables, whose columns may differ. The list is emptied to free its memory."""
    options = {
        "options": pa.ipc.IpcReadOptions(use_threads=False),
        "memory_pool": pa.default_memory_pool(),
    }
    tables = [pa.ipc.open_stream(parts.pop(), **options).read_all() for _ in range(len(parts))]
    whole = pa.concat_tables(tables[::-1], promote_options="permissive")
    del tables
    return from_arrow(whole)
