"""Reading and writing tables. No other module parses CSV or spreadsheets.

Whatever a reader guesses, it says in its result's `guesses`, and `Layout` can override.
"""

from forehedge.tables.layout import Layout
from forehedge.tables.named import NamedColumns, named_columns
from forehedge.tables.pairs import Pairs, read_pairs, read_per_label
from forehedge.tables.records import Record
from forehedge.tables.table import Table, open_table
from forehedge.tables.times import read_times
from forehedge.tables.writing import csv_text

__all__ = [
    "Layout",
    "NamedColumns",
    "Pairs",
    "Record",
    "Table",
    "csv_text",
    "named_columns",
    "open_table",
    "read_pairs",
    "read_per_label",
    "read_times",
]
