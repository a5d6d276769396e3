"""Files with one whole trace on each line."""

import pytest

import forehedge as fh
from forehedge.tables.traces import read_traces

TRACES = [list("1231231231231"), list("4545454545454")]
TEXT = "".join(" ".join(trace) + "\n" for trace in TRACES)


def pages(tmp_path, text):
    (tmp_path / "traces.txt").write_text(text)
    return [trace.values["page"] for trace in read_traces(tmp_path / "traces.txt")]


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "Two traces\n\n" + TEXT,
        "# taken on 3 days\n" + TEXT.replace("\n", "\n# next\n", 1),
        f"```\n{TEXT}```\n",
        TEXT.replace("2", "2.0", 1),
    ],
)
def test_titles_comments_and_spellings_do_not_change_the_traces(tmp_path, text):
    assert pages(tmp_path, text) == TRACES


def test_words_among_the_traces_are_refused(tmp_path):
    with pytest.raises(fh.InputError, match="line 2: 'more' is not the number"):
        pages(tmp_path, TEXT.replace("\n", "\nmore traces\n", 1))
