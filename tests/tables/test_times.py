"""Dates in any usual spelling, and columns by name from any kind of table."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forehedge as fh
from forehedge.tables import named_columns, read_times

LAST_OF_JANUARY = datetime(2026, 1, 31, 21, 5)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M:%S.%f",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y, %H:%M",
        "%d-%b-%y %H:%M",
        "%b %d, %Y at %I:%M%p",
        "%A, %d %B %Y %H:%M:%S GMT",
        " %Y%m%d %H:%M ",
    ],
)
@given(st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), max_size=4))
def test_what_is_written_is_read_back(spelling, moments):
    moments = [at.replace(second=0, microsecond=0) for at in [*moments, LAST_OF_JANUARY]]
    assert read_times([at.strftime(spelling) for at in moments], "t").tolist() == moments


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1/31/26 9:05 p.m."], "2026-01-31T21:05"),
        (["1/31/26 12:05 AM"], "2026-01-31T00:05"),
        (["31/1/2026 16:05 -0500"], "2026-01-31T21:05"),
        (["2026-02-01T02:35+05:30"], "2026-01-31T21:05"),
        (["2026-1-31T9:05Z"], "2026-01-31T09:05"),
        (["03.04.2026"], "2026-04-03"),
        (["4/4/2026"], "2026-04-04"),
        (["31st January 2026"], "2026-01-31"),
        (["2026-02"], "2026-02-01"),
        (["Feb 2026"], "2026-02-01"),
        ([20260131], "2026-01-31"),
        (["8:30"], "1970-01-01T08:30"),
        ([date(2026, 1, 31), LAST_OF_JANUARY], "2026-01-31"),
        ([datetime(2026, 1, 31, 1, tzinfo=timezone(timedelta(hours=1)))], "2026-01-31"),
        ([np.datetime64("2026-01-31")], "2026-01-31"),
        (pd.Series(pd.to_datetime(["2026-01-31 01:00+01:00"])), "2026-01-31"),
    ],
)
def test_known_spellings(cells, expected):
    times = read_times(cells, "t")
    assert times.dtype == "datetime64[us]"
    assert times[0] == np.datetime64(expected)


def test_the_caller_settles_day_or_month():
    assert read_times(["03/04/2026"], "t", day_first=True)[0] == np.datetime64("2026-04-03")
    assert read_times(["03/04/2026"], "t", day_first=False)[0] == np.datetime64("2026-03-04")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2026", "05/04/2026"], "day or the month first"),
        (["13/04/2026", "04/13/2026"], "has the day first and"),
        (["2026-01-31", "2026-02-30"], "row 1.*no day 30"),
        (["2026-01-31", None], "row 1: the time is missing"),
        (np.array(["2026-01-31", "NaT"], "datetime64[D]"), "row 1: the time is missing"),
        (["2026-01-31 10:00Z", "2026-01-31 10:00"], "row 1.*no UTC offset"),
        (["2026-01-31 10:00", "10:00"], "row 1.*no date"),
        (["2026-01-31 10:00 EST"], "as an offset"),
        (["2026-01-31 13:00 PM"], "no hour 13"),
        (["Jan 31"], "a month and a year"),
        (["soon"], "not a date"),
        (["1706011200123"], "not a date"),
        ([17], "not a date"),
    ],
)
def test_refusals_name_the_cause(cells, message):
    with pytest.raises(fh.InputError, match=message):
        read_times(cells, "t")


ORDERS = {
    "Order Date": [datetime(2026, 1, 31, 9), datetime(2026, 2, 1, 10), datetime(2026, 2, 2, 11)],
    "SHOP": ["NA", "007", "Zoë"],
    "unit_price": [1.5, None, 1234.0],
}


@pytest.fixture(params=["dict", "pandas", "polars", "zoned", "csv", "xlsx"])
def orders(request, tmp_path):
    path = tmp_path / f"orders.{request.param}"
    if request.param == "csv":
        path.write_text(
            "Orders\n\nOrder Date;SHOP;unit_price\n31.01.2026 9:00;NA;1,5\n"
            "01.02.2026 10:00;007;\n02.02.2026 11:00;Zoë;1.234\nTotal;;1235,5\n",
            "utf-8",
        )
    elif request.param == "xlsx":
        book = openpyxl.Workbook()
        for row in [list(ORDERS), *zip(*ORDERS.values(), strict=True)]:
            book.active.append(row)
        book.save(path)
    frame = pd.DataFrame(ORDERS)
    in_tokyo = frame["Order Date"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    sources = {
        "dict": ORDERS,
        "pandas": frame,
        "polars": pl.DataFrame(ORDERS),
        "zoned": frame.assign(**{"Order Date": in_tokyo}),
    }
    return named_columns(sources.get(request.param, path), "orders")


def test_every_kind_of_table_gives_the_same_columns(orders):
    assert len(orders) == 3
    assert orders.times("order_date").tolist() == ORDERS["Order Date"]
    assert orders.labels("shop").tolist() == ORDERS["SHOP"]
    assert orders.numbers("Unit Price", blank=0).tolist() == [1.5, 0, 1234]
    assert orders.find("cost", "unitprice") == "unit_price"
    assert [orders.holds_numbers(name) for name in orders.headings] == [False, False, True]


def test_a_wrong_column_or_cell_is_named(orders):
    with pytest.raises(fh.InputError, match=r"no column 'cost'; it has \['Order Date'"):
        orders.numbers("cost")
    with pytest.raises(fh.InputError, match=r"unit_price.*the cell is empty"):
        orders.numbers("unit_price")
    with pytest.raises(fh.InputError, match=r"SHOP.*'NA' is not a"):
        orders.numbers("shop")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"a": [1], "b": [1, 2]}, "'b' has 2 rows"),
        ({"a": 1}, "must be a list"),
        ([1, 2], "a path, a data frame or a dict"),
        ({"A": [1], " a": [2]}, "could both be"),
        ({"a": [np.inf]}, "not a finite number"),
    ],
)
def test_bad_tables_are_refused(source, message):
    with pytest.raises(fh.InputError, match=message):
        named_columns(source).numbers("a")
