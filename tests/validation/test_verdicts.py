"""``mixreg validate`` against real R: each verdict, and each form of the certificate."""

import json

import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg import datasets
from mixreg_validation import certify
from mixreg_validation.installs import RError
from mixreg_validation.script import literal
from mixreg_validation.session import RSession, RTooSlow

pytestmark = pytest.mark.r
ODD_NAMES = ['a"); stop("ran', "<script>alert(1)</script>", "größe 🌸", "`b` \\ {x}"]


@pytest.fixture(scope="module")
def r():
    with RSession() as session:
        yield session


def certificate(cli, *words):
    status, printed, _ = cli("validate", *words, "--json")
    return status, json.loads(printed)


def by_mode(content):
    return {fit["mode"]: fit["verdict"] for fit in content["twins"][0]["fits"]}


@pytest.mark.parametrize(
    "words",
    [
        "hclust USArrests --linkage ward --metric cityblock --standardize",
        "diana USArrests",
        "mclust faithful -k 1-3 --models eee,vvv --r-compat",
        "mclust faithful -k 2 --models VVV --noise --r-compat",
        "kmeans iris -k 2-5 --r-compat --seed 7",
        "lda wine --labels Class --priors equal",
        "simca iris --labels Species --target virginica -k 2 --r-compat",
        "latentclass values -k 1-2 --r-compat",
    ],
)
def test_agreement(cli, words):
    status, content = certificate(cli, *words.split())
    assert (status, content["verdict"]) == (0, "agrees")
    assert {"mixreg", "R", "numpy"} <= content["versions"].keys()
    assert content["twins"][0]["r_seconds"] > 0


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("hclust USArrests --linkage centroid", "squared distances"),
        ("mclust diabetes -k 3 --models VVE", "VVE is run on"),
        ("latentclass gss82 -k 3", "R, started from this fit, stays there"),
    ],
)
def test_a_listed_difference_is_named_and_r_compat_still_agrees(cli, words, reason):
    status, content = certificate(cli, *words.split())
    assert (status, by_mode(content)) == (0, {"r_compat": "agrees", "default": "listed difference"})
    assert reason in " ".join(content["twins"][0]["reasons"])


def test_units_that_r_refuses_are_a_listed_difference(iris):
    found = certify(mixreg.LDA(), iris * 1e-6, datasets.load("iris")["Species"])
    assert found.verdict == "listed difference"
    assert "R refuses" in str(found)


def test_a_default_that_departs_from_r_without_a_listed_reason_is_a_mismatch(monkeypatch, iris):
    monkeypatch.setattr("mixreg_hclust.r.cases.differences", lambda fit: {})
    found = certify(mixreg.HClust(linkage="centroid"), iris)
    assert by_mode(found.to_dict()) == {"r_compat": "agrees", "default": "mismatch"}


def test_ties_are_put_down_to_rounding(plugin):
    answers = np.random.default_rng(1).integers(1, 6, (60, 3))
    plugin()
    assert certify(mixreg.HClust(linkage="stranger"), answers).verdict == "decided by rounding"


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("unit", [1.0, 1e-12])
def test_a_slightly_wrong_plugin_is_a_mismatch_on_any_data(plugin, tied, unit):
    table = np.random.default_rng(1).normal(size=(60, 3))
    plugin(right=False)
    found = certify(mixreg.HClust(linkage="stranger"), (table.round() if tied else table) * unit)
    assert found.verdict == "mismatch"


@pytest.mark.parametrize("right", [True, False])
@pytest.mark.parametrize(
    "words",
    ["--twin stranger", "hclust USArrests --linkage stranger", "--twin stranger --campaign 4"],
)
def test_a_wrong_plugin_fails_validation(cli, plugin, right, words):
    plugin(right)
    status, printed, _ = cli("validate", *words.split())
    assert status == (0 if right else 1)
    assert ("here," in printed) != right


def test_a_plain_scikit_learn_estimator_is_certified_too(cli, plugin):
    plugin()
    status, content = certificate(cli, "halves", "faithful")
    assert (status, by_mode(content)) == (0, {"as given": "agrees"})
    status, content = certificate(cli, "halves", "faithful", "--fault", "1.000001")
    assert (status, content["verdict"]) == (1, "mismatch")
    assert content["twins"][0]["fits"][0]["fields"][0]["difference"] == pytest.approx(1e-6)


@pytest.mark.parametrize("code", ['stop("broken")', "list(cut = 1)", "1 +"])
@pytest.mark.parametrize("words", ["--twin Halves", "halves iris", "--twin Halves --campaign 2"])
def test_a_broken_twin_never_passes(cli, plugin, code, words):
    plugin(code=code)
    assert cli("validate", *words.split())[0] == 1


def test_twins_take_a_line_each_and_hide_their_warnings(cli):
    status, printed, errors = cli("validate", "--twin", "kmeans-lloyd", "kmeans-macqueen")
    assert status == 0
    assert "warning" not in errors
    assert sum(line.startswith("kmeans") for line in printed.splitlines()) == 2


def test_the_files_keep_text_as_text_and_the_script_stands_alone(cli, r, iris, tmp_path):
    labels = np.repeat(['x"; quit(); "', "<b>", "é"], 50)
    iris.set_axis(ODD_NAMES, axis=1).assign(kind=labels).to_csv(tmp_path / "a.csv", index=False)
    words = ["validate", "qda", tmp_path / "a.csv", "--labels", "kind", "--out", tmp_path / "out"]
    assert cli(*words)[0] == 0
    content = json.loads((tmp_path / "out/certificate.json").read_text())
    assert content["data"]["columns"] == ODD_NAMES
    page = (tmp_path / "out/certificate.html").read_text("utf-8")
    assert "Verdict: agrees" in page
    assert "<script" not in page

    run = (
        'system2(file.path(R.home("bin"), "Rscript"), c("--vanilla", shQuote(path)), stdout = TRUE)'
    )
    *_, names, numbers = r.run(run, path=str(tmp_path / "out/certificate.R"))
    assert names.split()[-1] == "log_determinants"
    assert max(map(float, numbers.split())) < 1e-10
    assert cli(*words)[0] == 2  # It would replace them.


def test_the_script_holds_the_very_values_that_r_was_given(r):
    table = pd.DataFrame(
        {
            ODD_NAMES[0]: [0.1, np.nan, -1e-320, np.inf],
            ODD_NAMES[2]: pd.Categorical([*ODD_NAMES[:3], None], ordered=True),
            "text": ODD_NAMES,
            "flag": pd.array([True, None, False, True], "boolean"),
            "count": [1, -2, 2**40, 4],
        }
    )
    value = {"table": table, "none": None, "matrix": np.eye(2) / 3, "one": [3], "range": range(3)}
    assert r.run(f"identical(value, {literal(value)})", value=value).tolist() == [True]


def test_r_is_stopped_at_the_time_limit_and_starts_again():
    with RSession(time_limit=2) as session:
        with pytest.raises(RTooSlow, match="2 seconds"):
            session.run("Sys.sleep(60)")
        with pytest.raises(RError, match="as asked"):
            session.run('stop("as asked")')
        assert session.run("1 + 1") == 2
