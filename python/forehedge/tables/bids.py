"""Reading advertisers' bids and budgets, and the queries that they compete for."""

import os
from dataclasses import dataclass, replace

from forehedge.errors import InputError
from forehedge.tables.columns import Role, read_columns
from forehedge.tables.layout import Layout

_KEYWORD = Role("keyword", r"keyword|query|queries|term", is_numeric=False)
_ROLES = [
    Role("advertiser", r"advertiser|bidder|buyer|campaign", is_numeric=False),
    _KEYWORD,
    Role("bid", r"bid|cpc"),
    Role("budget", r"budget"),
]


@dataclass(frozen=True)
class BidTable:
    bids: dict[str, dict[str, float]]
    """By keyword, and then by advertiser."""
    budgets: dict[str, float]
    queries: list[str]
    guesses: list[str]


def read_bids(
    bids_path: str | os.PathLike[str],
    queries_path: str | os.PathLike[str],
    layout: Layout | None = None,
) -> BidTable:
    """The first file has a row for each bid, and repeats an advertiser's budget on all its rows."""
    table = read_columns(bids_path, _ROLES, layout)
    for role in ("bid", "budget"):
        table.require(role, table.values[role] >= 0, "it must be at least 0")
    bids: dict[str, dict[str, float]] = {}
    budgets: dict[str, float] = {}
    rows = zip(*table.values.values(), strict=True)
    for row, (advertiser, keyword, bid, budget) in enumerate(rows):
        if budgets.setdefault(advertiser, float(budget)) != budget:
            raise InputError(
                f"{table.path}, line {table.line(row)}: {advertiser!r} has the budget {budget:g} "
                f"here and {budgets[advertiser]:g} above; repeat its one total on each of its rows"
            )
        if advertiser in bids.setdefault(keyword, {}):
            raise InputError(
                f"{table.path}, line {table.line(row)}: "
                f"{advertiser!r} bids on {keyword!r} twice; keep one"
            )
        bids[keyword][advertiser] = float(bid)

    listed = read_columns(queries_path, [_KEYWORD], replace(layout or Layout(), columns=None))
    queries, guesses = listed.values["keyword"], table.guesses
    guesses += [f"in the queries, {guess}" for guess in listed.guesses]
    unbid = [keyword for keyword in queries if keyword not in bids]
    if len(unbid) == len(queries):
        raise InputError(
            f"{listed.path}: none of its keywords, such as {queries[0]!r}, "
            f"has a bid in {table.path}"
        )
    if unbid:
        guesses.append(f"queries that nobody bids on ({len(unbid):,}, such as {unbid[0]!r}) earn 0")
    # Ties go to the first advertiser, so they keep the order of the file.
    every = dict.fromkeys(budgets, 0.0)
    first = next(iter(bids))
    bids = bids | {first: every | bids[first]} | {keyword: {} for keyword in unbid}
    return BidTable(bids, budgets, queries, guesses)
