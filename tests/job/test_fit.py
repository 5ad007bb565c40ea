"""`ogive.fit` and its result. `tests/cli/test_flags.py` has each option, beside the command."""

import ast
import copy
import pickle
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import table
from scipy.stats import norm

import ogive
from ogive.cli.main import main
from ogive.errors import Option, message_of

X, Y = table(rows=200)
RAW = X.drop(columns="shop").assign(
    joined=X.joined.dt.strftime("%d/%m/%Y"),
    fee=[f"${own:,}" for own in X.age * 31 % 1700],
    income=X.income.mask(X.index % 20 == 0),
    customer=[f"c{k // 2}" for k in range(200)],
    y=Y,
)
PLAIN = RAW[["age", "region", "y"]]
QUICK = {"lambda_": 1, "folds": 0}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RAW.to_csv("raw.csv", index=False)


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame.copy,
        lambda frame: frame.set_axis(frame.index[::-1] * 2),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.table,
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_dict("records"),
    ],
)
def test_a_frame_gives_what_its_file_gives(make, capsys):
    filed, frame = ogive.fit(Path("raw.csv"), "y", folds=2), make(RAW)
    before = copy.deepcopy(frame)
    result = ogive.fit(frame, "y", folds=2)
    assert result.columns["joined"] == "date, as days"
    assert result.columns["fee"] == "number"
    assert repr(result) == repr(filed)
    assert_array_equal(result.predict_proba(frame), filed.predict_proba("raw.csv"))
    if isinstance(frame, pd.DataFrame):
        pd.testing.assert_frame_equal(frame, before)
    assert capsys.readouterr() == ("", "")
    assert [path.name for path in Path().iterdir()] == ["raw.csv"]


def test_a_frames_types_are_kept():
    order = ["west", "north", "south", "east"]
    frame = PLAIN.assign(
        region=pd.Categorical(X.region, order),
        code=(X.age // 30).astype(str),
        joined=X.joined,
        mixed=X.age.astype(object).mask(X.index == 3, "n/a"),
        unused=[object() for _ in X.index],
    )
    result = ogive.fit(frame, "y", drop="unused", **QUICK)
    assert result.model.names[1:5] == [f"region[{level}]" for level in order]
    uses = [result.columns[name].split()[0] for name in ("code", "joined", "mixed")]
    assert uses == ["factor", "date,", "number,"]
    assert ogive.fit(frame, "y", drop="unused", numeric="code", **QUICK).columns["code"] == "number"


def test_lists_of_files_and_a_frame_as_the_test_set():
    RAW[:80].to_csv("a.csv", index=False)
    RAW[80:150].to_csv("b.csv", index=False)
    RAW[150:].to_csv("test.csv", index=False)
    filed = ogive.fit(["a.csv", Path("b.csv")], "y", test="test.csv", **QUICK)
    framed = ogive.fit("[ab].csv", "y", test=RAW[150:], **QUICK)
    assert (filed.rows, filed.quality) == (150, framed.quality)
    assert framed.quality["accuracy"]["model"] == np.mean(framed.predict(RAW[150:]) == Y[150:])


def test_it_shows_saves_and_predicts_as_the_command_does(capsys):
    result = ogive.fit("raw.csv", "y", folds=2)
    assert (
        main(
            [
                "fit",
                "raw.csv",
                "--target",
                "y",
                "--folds",
                "2",
                "--out",
                "theirs.json",
                "--report",
                "a.html",
            ]
        )
        == 0
    )
    said = capsys.readouterr()
    assert repr(result).startswith(said.out)
    assert "add --use 'customer'" in said.err
    assert any("add use='customer'" in note for note in result.notes)
    result.save("ours.json")
    result.write_report("b.html")
    assert Path("ours.json").read_bytes() == Path("theirs.json").read_bytes()
    assert "add --use" in Path("a.html").read_text("utf-8")
    assert "add use=" in Path("b.html").read_text("utf-8")
    assert main(["predict", "ours.json", "raw.csv", "--out", "p.csv"]) == 0
    assert_allclose(pd.read_csv("p.csv").p_yes, result.predict_proba(RAW)[:, 1])
    assert result.predict_proba(RAW[:0]).shape == (0, 2)


def test_one_record_is_read_as_the_training_file_was():
    result = ogive.fit("raw.csv", "y", **QUICK)
    record = RAW.iloc[1].to_dict()
    with pytest.warns(ogive.DataWarning, match="as in training, with dates='dmy'"):
        doubtful = result.predict_proba(record | {"joined": "03/04/2021"})
    assert_array_equal(doubtful, result.predict_proba(record | {"joined": "2021-04-03"}))


def test_merged_spellings_are_merged_in_new_rows_too(tmp_path):
    frame = PLAIN.assign(
        region=PLAIN.region.mask(PLAIN.index % 9 == 0, PLAIN.region.str.title() + ".")
    )
    result = ogive.fit(frame, "y", case="merge", **QUICK)
    assert_array_equal(result.predict_proba(frame), result.predict_proba(PLAIN))
    result.save(tmp_path / "m.json")
    for model in (result.model, ogive.load(tmp_path / "m.json")):
        assert_array_equal(model.predict_proba(frame), result.predict_proba(PLAIN))


def test_a_statistical_fit_and_a_linear_one():
    result = ogive.fit(PLAIN, "y", lambda_=0, folds=0)
    assert_allclose(result.regression.aic, ogive.logistic("y ~ age + region", PLAIN).aic)
    amounts = ogive.fit(PLAIN, "age", **QUICK)
    assert_allclose(amounts.predict(PLAIN).mean(), PLAIN.age.mean())
    with pytest.raises(ogive.InputError, match="no probabilities"):
        amounts.predict_proba(PLAIN)


@pytest.mark.parametrize("strength", ["0", "1"])
def test_a_probit_model_in_every_command(strength, capsys):
    PLAIN.to_csv("d.csv", index=False)
    fit = f"fit d.csv --target y --link probit --lambda {strength} --folds 2 --out m.json"
    for command in (f"{fit} --report r.html", f"{fit} --json", "show m.json", "show m.json --json"):
        assert main(command.split()) == 0
        out = capsys.readouterr().out.lower()
        assert "probit" in out
        assert "odds" not in out
    assert "odds ratio" not in Path("r.html").read_text("utf-8").lower()
    p = norm.cdf(ogive.load("m.json").decision_function(PLAIN))
    main(["predict", "m.json", "d.csv", "--out", "p.csv"])
    assert_allclose(pd.read_csv("p.csv").p_yes, p)
    main(["evaluate", "m.json", "d.csv"])
    assert f"{-np.log(np.where(Y == 'yes', p, 1 - p)).mean():.4g}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"separator": ";"}, "separator is for files"),
        ({"header": False}, "header is for files"),
        ({"stream": True}, "stream=True cannot be used with a frame"),
        ({"picture_size": 8}, "picture_size cannot be used"),
        ({"lamda": 1}, "Did you mean 'lambda_'"),
        ({"folds": "5"}, "folds must be a whole number"),
        ({"firth": "no"}, "firth must be True or False"),
        ({"lower": ["age=0"]}, "lower must be a dict"),
        ({"weights": X.age}, "weights names a column"),
        ({"task": "poisson"}, "task must be one of"),
        ({"link": "cauchit"}, "link must be one of 'logit', 'probit', 'cloglog'"),
        ({"link": "probit", "target": "age"}, "link needs classes"),
        ({"link": "probit", "target": "region"}, "link"),
        ({"link": "probit", "hidden": 2}, "link"),
        ({"jobs": 0}, "^jobs must be"),
        ({"one_se": True, "lambda_": 1}, "one_se=True cannot be used with lambda_"),
        ({"ci": "profile"}, "needs lambda_=0"),
        ({"test": PLAIN}, "never sees"),
        ({"data": np.ones((9, 2))}, "data must be a path"),
        ({"data": PLAIN[:0]}, "no rows"),
        ({"C": 1}, "Give lambda_"),
        ({"target": "y ~ age"}, "Give a formula as formula="),
        ({"data": PLAIN.set_axis([0, 1, 2], axis=1), "target": 3}, "no column 3"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(options, words):
    with pytest.raises(ogive.InputError, match=words) as caught:
        ogive.fit(**{"data": PLAIN, "target": "y"} | options)
    assert "--" not in str(caught.value)


def test_a_report_proves_no_separation_in_the_refits_that_it_only_scores(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 10))).add_prefix("x")
    frame["y"] = frame.x0 + rng.logistic(size=150) > 1
    result, sought = ogive.fit(frame, "y", lambda_=0, link="cloglog"), []
    monkeypatch.setattr("ogive.fitting.convergence.separating_columns", lambda *_: sought.append(1))
    result.write_report("r.html")
    assert "held-out" in Path("r.html").read_text("utf-8")
    assert not sought


def test_a_fit_that_stops_short_warns():
    with pytest.warns(ogive.ConvergenceWarning, match="Raise max_iter"):
        result = ogive.fit(PLAIN, "y", solver="gd", max_iter=1, **QUICK)
    assert not result.converged
    assert repr(result).count("Raise max_iter") == 1


@pytest.mark.parametrize(
    "name", ["firth=True", "max_iter", "at row 3", "`lambda_` {}", "use ogive.Ridge"]
)
def test_a_column_that_is_named_like_an_option_is_not_reworded(name, capsys):
    PLAIN.assign(**{name: 1 * (Y == "yes")}).to_csv("d.csv", index=False)
    assert main(["fit", "d.csv", "--target", "y", "--lambda", "0"]) == 1
    said = capsys.readouterr().err
    assert repr(name) in said
    assert "Use --firth" in said


def test_an_error_keeps_its_fields_between_processes():
    with pytest.raises(ogive.InputError) as caught:
        ogive.fit(PLAIN, "y", ci="wald")
    assert Option("lambda_", 0) in message_of(pickle.loads(pickle.dumps(caught.value))).parts


def test_no_template_is_made_of_users_text():
    for path in Path(ogive.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Message":
                inner = ast.walk(node.args[0])
                assert not any(isinstance(own, ast.JoinedStr) for own in inner), (path, node.lineno)


@pytest.mark.parametrize("options", [{"lambda_": 1}, {"lambda_": 0}, {"hidden": 2, "lambda_": 1}])
def test_in_a_notebook_users_text_stays_text(options):
    name, tags, text = "<script>$x$</script>", [], []
    frame = PLAIN.rename(columns={"age": name, "y": "<i>"}).replace(
        {"north": "<img>", "yes": "<u>"}
    )
    frame["<a>"] = np.arange(200) // 4
    result = ogive.fit(frame, "<i>", groups="<a>", folds=2, **options)
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), text.append
    parser.feed(result._repr_html_())
    assert set(tags) <= {"div", "p", "b", "table", "caption", "tr", "th", "td"}
    assert {name, "log_loss", *result.notes} <= set(text)


def test_a_lasso_that_removes_everything_lists_no_effects():
    result = ogive.fit(PLAIN, "y", lambda_=1e5, l1_ratio=1, folds=0)
    assert result.lambda_ == 1e5
    assert "effect" not in repr(result)
