"""Keeping a process no larger than the tables that it holds."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa


@contextmanager
def system_allocator() -> Iterator[None]:
    """Let Arrow use the C library's allocator in a ``with`` block.

    Arrow's own does not hand back the gaps that freed blocks leave between those still in use,
    which come to a gigabyte in a table of ten million rows.
    """
    before = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        release_memory()
        pa.set_memory_pool(before)


def release_memory() -> None:
    """Hand back to the system what the current allocator keeps for reuse."""
    pa.default_memory_pool().release_unused()


def from_arrow(whole: pa.Table) -> pd.DataFrame:
    """Return an Arrow table as a data frame, using the table up so as not to hold both."""
    # pandas takes a column of one chunk without a copy, and cannot then write to it.
    borrowed = any(column.num_chunks == 1 for column in whole.itercolumns())
    release_memory()
    table = whole.to_pandas(split_blocks=True, self_destruct=True, use_threads=False)
    release_memory()
    return table.copy() if borrowed else table
