import json
from pathlib import Path

import pytest

from forehedge.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Runs a command on files with the given texts, and returns its report or its error."""
    monkeypatch.chdir(tmp_path)

    def run(command, *texts):
        for number, text in enumerate(texts):
            Path(f"{number}.csv").write_text(text, encoding="utf-8")
        status = main([*command.split(), "--json"])
        out, err = capsys.readouterr()
        assert status == 0 or (status == 2 and err.count("\n") == 1)
        return err if status else json.loads(out)

    return run


BIDS = "advertiser,keyword,bid,budget\na,x,2,3\nb,x,1,3\n"


@pytest.mark.parametrize(
    ("command", "texts", "hindsight"),
    [
        ("secretary 0.csv", ["3\n9\n4\n"], 9),
        ("secretary 0.csv --picks 2", ["name;offer\na;3,5\nb;9\nc;4\nTotal;16,5\n"], 13),
        ("secretary 0.csv --columns b", ["a,b\n1,7\n2,3\n"], 7),
        ("forest 0.csv", ["a,b,3\nb,c,4\na,c,5\n"], 9),
        ("forest 0.csv --prediction 1.csv", ["weight,from,to\n3,1,2\n4,2,3\n", "1,3\n2,4\n"], 7),
        ("budgets 0.csv 1.csv", [BIDS, "keyword\nx\nx\nunknown\n"], 3.5),
        ("rental 0.csv --price 5", ["predicted days,days\n9,1\n1,9\n"], 3),
        ("scheduling 0.csv --machines 2", ["id,run_s,requested_s\n1,3,9\n2,3,1\n3,4,1\n"], 6),
        ("scheduling 0.csv --machines 2 --batch 2", ["size\n1\n3\n5\n4\n"], 4),
        ("completion 0.csv", ["1\n2\n3\n"], 10),
        ("caching 0.csv --size 1", ["page\nhome\nhome\ncart\n"], 2),
        ("caching 0.csv --size 1", ["Monday\nExported by Ann\npage\nhome\nhome\n"], 1),
        ("caching 0.csv --size 1", ["url\ncaf\u00e9\ncafe\u0301\ncaf\u00e9\n"], 1),
        ("caching 0.csv --size 1", ["page 1\npage 2\npage 2\n"], 2),
        ("caching 0.csv --size 3", ["1 2 3 4 1 2 5 1 2 3 4 5\n1 1 1 1 1 1 1 1 1 1\n"], 4),
    ],
)
def test_files_are_simulated_and_checked(run, command, texts, hindsight):
    assert run(f"simulate {command} --trials 20", *texts)["hindsight"]["mean"] == pytest.approx(
        hindsight
    )
    assert run(f"check {command}")["ok"]


@pytest.mark.parametrize(
    ("command", "texts", "message"),
    [
        ("secretary 0.csv", ["value\n3\n-1\n"], "line 3: 'value' is -1"),
        ("secretary 0.csv", ["a,b\n1,7\n2,3\n"], "--columns value=HEADING"),
        ("secretary 0.csv", ["value\n3\nn/a\n4\n5\n"], "line 3"),
        ("rental 0.csv", ["3\n"], "needs --price"),
        ("rental 0.csv --price 5", ["days\n2.5\n"], "whole number"),
        ("completion 0.csv", ["size,estimate\n1,1\n2,\n"], "(estimate): the cell is empty"),
        ("budgets 0.csv", [BIDS], "two files"),
        ("budgets 0.csv 1.csv", [BIDS + "a,y,1,4\n", "x\n"], "line 4: 'a' has the budget 4"),
        ("budgets 0.csv 1.csv", [BIDS + "a,x,1,3\n", "x\n"], "twice"),
        ("budgets 0.csv 1.csv", [BIDS, "y\nz\n"], "none of its keywords"),
        ("caching 0.csv --size 2", [""], "is empty"),
    ],
)
def test_bad_input_gets_one_line(run, command, texts, message):
    assert message in run(f"simulate {command}", *texts)


def test_a_failed_check_exits_with_1(monkeypatch, capsys):
    monkeypatch.setattr("forehedge.reference.secretary.optimum", lambda *_: -1)
    with pytest.raises(SystemExit, match="1"):
        main(["check", "secretary", str(EXAMPLES / "offers.csv")])
    assert "Failed: 1" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["simulate", "check"])
def test_only_matching_offers_the_options_of_a_matrix(command, capsys):
    for problem in ("matching", "rental"):
        main([command, problem, "--help"])
        shown = capsys.readouterr().out
        assert "--no-header" in shown
        assert "The decimal mark" in shown
        assert ("--shape" in shown) == ("--row-labels" in shown) == (problem == "matching")
