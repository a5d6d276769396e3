import gzip
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forehedge as fh
from forehedge._core import inference as core
from forehedge.inference import Network
from inference.networks import EXAMPLES, cases, grid

NAMED_FORMATS = ["bif", "xmlbif", "net", "xdsl"]
DELIVERY = fh.read_network(EXAMPLES / "delivery.bif")
TWO = "variable a { type discrete [2] { x, y }; }\nvariable b { type discrete [2] { x, y }; }\n"
PRIOR = "probability (a) { table 0.2, 0.8; }\n"
NOISY = """<smile><nodes>
<cpt id="flu"><state id="no"/><state id="yes"/><probabilities>0.9 0.1</probabilities></cpt>
<cpt id="cold"><state id="yes"/><state id="no"/><probabilities>0.3 0.7</probabilities></cpt>
<noisymax id="fever"><state id="high"/><state id="mild"/><state id="none"/>
  <parents>flu cold</parents><strengths>1 0 0 1</strengths>
  <parameters>0.6 0.3 0.1  0 0 1  0.1 0.4 0.5  0 0 1  0 0.2 0.8</parameters></noisymax>
<deterministic id="ill"><state id="yes"/><state id="no"/>
  <parents>flu cold</parents><resultingstates>yes no yes yes</resultingstates></deterministic>
</nodes></smile>"""


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "net").write_bytes(content.encode() if isinstance(content, str) else content)
        return fh.read_network(tmp_path / "net", **options)

    return read


def description(network):
    return {
        name: (network.states(name), network.parents(name), network.table(name).tolist())
        for name in network.variables
    }


def saved(network, suffix, folder):
    network.save(folder / f"saved.{suffix}")
    return folder / f"saved.{suffix}"


@given(cases(), st.sampled_from(["uai", "uai.gz"]))
@settings(max_examples=30)
def test_uai_files_keep_every_bit(tmp_path, case, suffix):
    before = case.network()
    after = fh.read_network(saved(before, suffix, tmp_path))
    assert after.is_bayesian == before.is_bayesian
    assert after.variables == before.variables
    assert [(s, x.tolist()) for s, x in after.factors] == [
        (s, x.tolist()) for s, x in before.factors
    ]


AWKWARD = ["(1, 2]", "Asy/Patch", "NA", "a b", "", " x ", 'q"\\', "<&>", "//", "%", "größe", "a\nb"]
NAMES = st.sampled_from(AWKWARD) | st.text(
    st.characters(codec="utf-8", min_codepoint=32), max_size=4
)


@pytest.mark.parametrize("suffix", [*NAMED_FORMATS, "bif.gz"])
@given(cases(bayesian=True), st.lists(NAMES, min_size=6, max_size=6, unique=True))
@settings(max_examples=40)
def test_named_formats_keep_every_name_and_bit(tmp_path, suffix, case, names):
    before = Network(
        {names[v]: (names[v:] + names)[: max(size, 1)] for v, size in enumerate(case.sizes)},
        {names[scope[-1]]: values for scope, values in case.factors},
        {names[scope[-1]]: [names[v] for v in scope[:-1]] for scope, _ in case.factors},
    )
    assert description(fh.read_network(saved(before, suffix, tmp_path))) == description(before)


@pytest.mark.parametrize("suffix", NAMED_FORMATS)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: b"".join(gzip.compress(part.encode()) for part in text.partition("\n")),
    ],
    ids=["windows", "old-mac", "utf-16", "cp1252", "gzip-members"],
)
def test_files_as_people_save_them(read, tmp_path, suffix, resave):
    before = Network({"größe": ["très élevé", "bas"]}, {"größe": [0.25, 0.75]})
    text = saved(before, suffix, tmp_path).read_text(encoding="utf-8")
    assert description(read(resave(text))) == description(before)


def test_bif_rows_in_any_order_with_unquoted_intervals_and_spaces(read):
    network = read("""
        probability ( risk | age, blood type ) {
          ((1, 2], very rare) 0.4, 0.6;  /* out of order */
          ((0, 1], very) 0.1, 0.9;
          default 0.5, 0.5;
          ((0, 1], very rare) 0.2, 0.8;
        }
        variable age { type discrete [ 2 ] { (0, 1], (1, 2] }; }
        variable blood type { type discrete [ 2 ] { very, very rare }; }
        variable risk { type discrete [ 2 ] { NA Asy/Patch }; property note = "a;b}"; }
        probability ( age ) { table 1 0; } probability ( blood type ) { table 1 0; }
    """)
    assert network.states("age") == ["(0, 1]", "(1, 2]"]
    assert network.states("risk") == ["NA", "Asy/Patch"]
    assert network.table("risk")[..., 0].tolist() == [[0.1, 0.2], [0.5, 0.4]]


def test_xdsl_noisy_max_and_deterministic_nodes(read):
    network = read(NOISY)
    fever = network.table("fever")
    assert fever[0, 1] == pytest.approx([0, 0.2, 0.8])
    assert fever[1, 1] == pytest.approx([0.6, 0.32, 0.08])
    assert fever[1, 0] == pytest.approx([1 - 0.4 * 0.9, 0.36 - 0.04, 0.1 * 0.5 * 0.8])
    assert network.query("ill")["ill"]["no"] == pytest.approx(0.63)


def test_hugin_classes_and_numbered_nodes(read):
    network = read("""class c { inputs = (); discrete node n { states = ("" "");
        subtype = interval; state_values = (0 5 10); } potential (n |) { data = (0.5 0.5); } }""")
    assert network.states("n") == ["0 - 5", "5 - 10"]


@pytest.mark.parametrize("text", ["2 0 1 5 0", "1\n2 0 1\n5 0\n"])
def test_both_styles_of_evidence_file(tmp_path, text):
    (tmp_path / "evid").write_text(text)
    assert fh.inference.read_evidence(tmp_path / "evid") == {0: 1, 5: 0}


@pytest.mark.parametrize("text", ["", "3 0 1", "2 0 1 0 0", "1 0 x", "1 0 -1", f"{2**63} 0 1"])
def test_bad_evidence_files(tmp_path, text):
    (tmp_path / "evid").write_text(text)
    with pytest.raises(fh.InputError, match="evid"):
        fh.inference.read_evidence(tmp_path / "evid")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: expected the start of a BIF"),
        ("a,b\n1,2", "line 1: expected the start of a BIF"),
        (b"\x1f\x8b\x08 cut", "cannot unpack"),
        (TWO + PRIOR, "b has no table"),
        (TWO + TWO, "line 3: variable a is declared twice"),
        (TWO + PRIOR + PRIOR, "line 4: the table of a is given twice"),
        (TWO + "probability (a) { table 0.2, O.8; }", "line 3: expected a number or ';'"),
        (TWO + "probability (a) { table 0,2 0,8; }", "line 3: expected 2 numbers"),
        (TWO + "probability (a) { table 1.2 -0.2; }", "line 3: .* the entry -0.2 at a=y"),
        (TWO + "probability (a | c) { }", 'line 3: expected a declared variable, found "c"'),
        (TWO + "probability (a | b) {\n(z) 1 0; }", "line 4: expected a state of b"),
        (TWO + "probability (a | b) { (x) 1 0; }", "expected a row for a given b=y"),
        (TWO + "probability (a | b) { (x) 1 0; (x) 0 1; }", "two different rows"),
        (
            TWO + "probability (a | b) { default 1 0; } probability (b | a) { default 1 0; }",
            "cycle",
        ),
        ("variable a { type discrete [3] { x, y }; }", "expected 3 states of a, found 2"),
        ("variable a { type discrete [2] { x, x }; }", 'the state "x" twice'),
        ('variable "a {', "closing quote"),
        ("net {}\ndecision d {}", "line 2: .* not decision nodes"),
        ("MARKOV 1 2 1 1 0\n3 1 1 1", "line 2: expected 2, the number of entries"),
        ("MARKOV 1 2 1 1 0 2 1", "expected a number, found the end"),
        ("MARKOV 1 2 1 1 4", "no variable 4"),
        ("MARKOV 1 2 1 1 0 2 1 1 1", "nothing after the last table"),
        ("MARKOV 1 0 0", "no states"),
        ("MARKOV 1 2 1 1 0 2 1e999 1", "entry inf"),
        ("<BIF>\n<NETWORK></BIF>", "line 2: expected well-formed XML"),
        ("<html></html>", "expected <NETWORK> inside <html>"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><BIF>&e;</BIF>', "well-formed XML"),
        ("<a>" * 100_000, "at most 200 deep"),
        (NOISY.replace("1 0 0 1", "1 1 0 1"), "line 4: expected strengths that list each state"),
        (NOISY.replace("yes no yes yes", "yes no"), "expected 4 resulting states"),
        (NOISY.replace("deterministic", "utility"), "found the utility node ill"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_errors_name_the_file_the_line_and_what_was_expected(read, content, message):
    with pytest.raises(fh.InputError, match=f"net[,:] .*{message}"):
        read(content)


def test_enormous_tables_are_refused_before_allocating(read):
    names = [f"v{i}" for i in range(31)]
    declared = "".join(f"variable {v} {{ type discrete [3] {{ a, b, c }}; }}" for v in names)
    for content in (
        declared + f"probability (v0 | {', '.join(names[1:])}) {{ default 1 0 0; }}",
        "MARKOV 3 100000 100000 100000 1 3 0 1 2",
        f"MARKOV 1 {10**18} 0",
    ):
        with pytest.raises(fh.LimitError, match="limit"):
            read(content)


@pytest.mark.parametrize("suffix", [*NAMED_FORMATS, "uai", "noisy"])
def test_damaged_files_are_read_or_refused(tmp_path, suffix):
    """Anything else, such as a panic, fails the test."""
    original = (
        NOISY.encode() if suffix == "noisy" else saved(DELIVERY, suffix, tmp_path).read_bytes()
    )
    pieces = [*(bytes([byte]) for byte in b'{}()[]<>"\\/*%#|,;&=-e0 \n\xc2\xff'), "é\xa0".encode()]
    draws, refused = random.Random(0), 0
    for _ in range(4000):
        content = original
        for _ in range(draws.randint(1, 3)):
            at, source = draws.randrange(len(content) + 1), draws.randrange(len(original))
            piece = draws.choice([b"", draws.choice(pieces), original[source : source + 30]])
            content = content[:at] + piece + content[at + draws.choice([0, 0, 1, 1, 9, 9999]) :]
        try:
            network = core.read(content, "damaged", False)
        except fh.InputError:
            refused += 1
        else:
            marginals, _ = network.marginals(None, core.Given([], [], []), (10**8, 60, False, 1))
            assert np.frombuffer(marginals, "<f8").sum() == pytest.approx(len(network.sizes()))
    assert 2000 < refused < 4000


def test_saving_refuses_what_a_format_cannot_hold(tmp_path):
    with pytest.raises(fh.InputError, match=r"save it as \.uai"):
        grid(2).network().save(tmp_path / "grid.bif")
    with pytest.raises(fh.InputError, match="cannot tell the format"):
        DELIVERY.save(tmp_path / "net.txt")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl"])
def test_pyagrum_reads_our_files_and_we_take_its_networks(tmp_path, suffix):
    gum = pytest.importorskip("pyagrum")
    copy = Network.from_pyagrum(gum.loadBN(str(saved(DELIVERY, suffix, tmp_path))))
    # From XDSL, pyAgrum takes several parents in the opposite order to GeNIe and pgmpy.
    for name in ["demand", "driver_free"] if suffix == "xdsl" else DELIVERY.variables:
        assert copy.query(name)[name] == pytest.approx(DELIVERY.query(name)[name], abs=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_a_markov_network_of_pyagrum():
    gum = pytest.importorskip("pyagrum")
    field = gum.fastMRF("a[3]--b--c[4];c--d")
    engine = gum.ShaferShenoyMRFInference(field)
    assert Network.from_pyagrum(field).query().array("c") == pytest.approx(
        engine.posterior("c").toarray()
    )


@pytest.mark.filterwarnings("ignore")
def test_networks_of_pgmpy(tmp_path):
    pytest.importorskip("pgmpy")
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.models import DiscreteMarkovNetwork
    from pgmpy.readwrite import BIFReader, XDSLReader

    for reader, suffix in ((BIFReader, "bif"), (XDSLReader, "xdsl")):
        model = reader(str(saved(DELIVERY, suffix, tmp_path))).get_model()
        assert description(Network.from_pgmpy(model)) == description(DELIVERY)
    field = DiscreteMarkovNetwork([("a", "b")])
    field.add_factors(
        DiscreteFactor(["a", "b"], [2, 2], np.ones(4), {"a": ["x", "y"], "b": [0, 1]}),
        DiscreteFactor(["a"], [2], [3, 1], {"a": ["y", "x"]}),
    )
    assert Network.from_pgmpy(field).query()["a"] == pytest.approx({"x": 0.25, "y": 0.75})
