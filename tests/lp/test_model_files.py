import gzip

import pulp
import pytest

import forehedge as fh
from forehedge import lp

# The range holds x + y between 2 and 6, so the maximum is 17 and the minimum 9.
RANGED = """NAME ranged
OBJSENSE
    MAX
ROWS
 N  profit
 G  total
COLUMNS
    MARKER 'MARKER' 'INTORG'
    x profit 2 total 1
    MARKER 'MARKER' 'INTEND'
    café profit 1 total 1
RHS
    RHS total 2 profit -7
RANGES
    RNG total 4
BOUNDS
 UP BND x 4.5
ENDATA
"""


def optimum(path):
    program = lp.read_program(path)
    return program.objective(lp.run_highs(program, {}).values)


@pytest.mark.parametrize(("sense", "best"), [("MAX", 17), ("MIN", 9)])
def test_sense_ranges_and_offset_are_read(tmp_path, sense, best):
    (tmp_path / "a.mps").write_text(RANGED.replace("MAX", sense), encoding="utf-8")
    assert optimum(tmp_path / "a.mps") == best


@pytest.mark.parametrize(
    "heading",
    ["OBJSENSE MAXIMIZE", "objsense max", "OBJSENSE\n* note\n MAX", "OBJSENSE MAX\nOBJNAME profit"],
)
def test_the_sense_is_read_however_it_is_spelt(tmp_path, heading):
    (tmp_path / "a.mps").write_text(RANGED.replace("OBJSENSE\n    MAX", heading), encoding="utf-8")
    assert optimum(tmp_path / "a.mps") == 17


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("A.MPS", RANGED.encode()),
        ("a.mps.gz", gzip.compress(RANGED.encode())),
        ("bom.mps", RANGED.replace("\n", "\r\n").encode("utf-8-sig")),
        ("wide.mps", RANGED.encode("utf-16")),
        ("día uno.mps", RANGED.encode("cp1252")),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert optimum(tmp_path / name) == 17
    assert lp.read_program(tmp_path / name).variable_names == ["x", "café"]


@pytest.mark.parametrize(("sense", "best"), [(pulp.LpMaximize, 8.5), (pulp.LpMinimize, -2)])
@pytest.mark.parametrize("kind", ["lp", "mps", "mps with objsense"])
def test_what_pulp_writes_keeps_its_sense(tmp_path, sense, best, kind):
    problem = pulp.LpProblem("written", sense)
    x, y = problem.add_variable("x", -1, None, "Integer"), problem.add_variable("y", 0, 1)
    problem += 2 * x + y
    problem += x + y <= 4.5
    path = str(tmp_path / f"a.{kind[:3]}")
    if kind == "lp":
        problem.writeLP(path)
    else:
        problem.writeMPS(path, with_objsense=kind != "mps")
    assert optimum(path) == best


@pytest.mark.parametrize("cost", ["2.000000000000e+00", "-2.000000000000e0", "-20.000000000000e-1"])
def test_either_pulp_may_have_written_the_file(tmp_path, cost):
    text = f"*SENSE:Maximize\nNAME a\nROWS\n N OBJ\nCOLUMNS\n x OBJ {cost}\nRHS\nBOUNDS\n"
    (tmp_path / "a.mps").write_text(text + " UP BND x 3\nENDATA\n")
    assert optimum(tmp_path / "a.mps") == 6


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", RANGED, "must end in .mps or .lp"),
        ("a.mps", "", "is empty"),
        ("a.mps", RANGED[: RANGED.index("BOUNDS")], "cannot read"),
        ("a.mps", RANGED.replace("café profit 1 total", "café profit 1 totl"), "totl"),
        ("a.mps", RANGED.replace("x profit 2", "x profit nan"), "cannot read"),
        ("a.mps", RANGED.replace("x profit 2", "x profit 2,5"), "2,5"),
        ("a.mps", RANGED.replace(" UP BND x", " SC BND café"), "semi-continuous"),
        ("a.mps", RANGED.replace("MAX", "MXA"), "must be MAX or MIN, not 'MXA'"),
        ("a.mps", RANGED.replace("OBJSENSE", "OBJSENCE"), "OBJSENCE is not a section"),
        ("a.mps", RANGED.replace("ROWS", "OBJNAME\n cost\nROWS"), "OBJNAME chooses 'cost'"),
        ("a.mps", RANGED.replace("BND x", "BND y"), "'y', which is not under COLUMNS"),
        ("a.lp", "max\n x\nst\n x + 1 <= 7\nend\n", "line 4: a constant on the left.*; move"),
        ("a.lp", "hello\n", "cannot read"),
        ("a.lp", "min\n x + [ x^2 ] / 2\nst\n x >= 1\nend\n", "quadratic"),
    ],
    ids=range(14),
)
def test_a_file_that_would_be_misread_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(fh.InputError, match=message):
        lp.read_program(tmp_path / name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(fh.InputError, match=r"gone\.lp: No such file"):
        lp.read_program(tmp_path / "gone.lp")
