"""Amounts by name, from a dict or from a table as people keep it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.errors import InputError
from forehedge.labels import Labels


def amounts_by_label(name: str, given: Any, labels: Labels, missing: float | None) -> Floats:
    """One number for each label, from a dict, a list, or a file or data frame.

    A table has a column for each part of a label, and then one of amounts. Repeated rows add up.
    """
    if is_table(given):
        given = _table_by_label(name, given, labels)
    elif np.isscalar(given) and len(labels) > 1:
        raise InputError(f"{name} must be a dict by {labels.noun}, not one number")
    return labels.each(name, given, missing).astype(np.float64)


def is_table(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) or hasattr(given, "columns")


def _table_by_label(name: str, source: Any, labels: Labels) -> dict[Hashable, float]:
    from forehedge.tables import named_columns

    table = named_columns(source, name)
    if len(table.headings) < 2:
        raise InputError(f"{table.name} needs columns that name a {labels.noun}, then the amounts")
    by_spelling = defaultdict(list)
    for label in labels.names:
        by_spelling[_spelling(label if type(label) is tuple else (label,))].append(label)
    totals: dict[Hashable, float] = defaultdict(float)
    keys = zip(*map(table.labels, table.headings[:-1]), strict=True)
    for key, amount in zip(keys, table.numbers(table.headings[-1]).tolist(), strict=True):
        label = key[0] if len(key) == 1 else key
        alike = by_spelling[_spelling(key)]
        if label not in labels and len(alike) != 1:
            try:
                labels.position(label)
            except InputError as cause:
                raise InputError(f"{table.name}: {cause}") from None
        totals[label if label in labels else alike[0]] += amount
    return dict(totals)


def _spelling(parts: tuple[Hashable, ...]) -> tuple[str, ...]:
    return tuple(map(plain_spelling, parts))


def plain_spelling(label: Hashable) -> str:
    """The same for labels that differ in case, spaces, the kind of dash, or a trailing ".0"."""
    text = re.sub("[−–]", "-", "".join(str(label).split()).casefold())
    return re.sub(r"^(\d+)\.0+$", r"\1", text)
