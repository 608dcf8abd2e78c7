"""Studies as commit 23c58dc stored them. Their model has random weights, and says digits.

`finished` ran to its end, and `half` was killed while it evaluated generation 2. `objectives` has
a warm start, a search, shards and `dtype: auto`. Their figures, reports and DVC caches are left
out for their size. `configs` has that commit's configs, each with the settings that it read.
`tables` holds the tables of its default study, whose model is real.
"""

import tarfile
from pathlib import Path

import pandas as pd

TABLES = Path(__file__).with_name("format_1") / "tables"


def unpack(name, folder):
    with tarfile.open(Path(__file__).with_name("format_1") / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_same_tables(one, other, without=r"^(hours|composite)$", at_least=5, **tolerance):
    """Compare the tables that `other` has, by default apart from their timings."""
    names = [file.name for file in other.glob("tables/*.csv")]
    assert len(names) >= at_least
    for name in names:
        tables = (pd.read_csv(results / "tables" / name) for results in (one, other))
        kept = (table.drop(columns=table.filter(regex=without).columns) for table in tables)
        pd.testing.assert_frame_equal(*kept, **tolerance or {"check_exact": True})
