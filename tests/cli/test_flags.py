"""Each flag of each command has its effect, and `ogive.fit` agrees with the command.

A case's check must hold with its flag and fail without it, so no check passes for nothing.
"""

import contextlib
import inspect
import io
import re
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import log_loss

import ogive as library
from ogive import LogisticNetwork, LogisticRegression, Ridge, load, logistic
from ogive.cli.main import main
from ogive.data.files.scanning import Scan
from ogive.job import running

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N, RNG = 120, np.random.default_rng(0)
D = pd.DataFrame(
    {
        "x": RNG.uniform(1, 9, N).round(3),
        "z": RNG.integers(0, 40, N),
        "g": RNG.choice(["да", "нет", "или"], N),
        "w": RNG.integers(1, 5, N),
        "k": RNG.choice(["a", "b", "c"], N),
        "site": np.arange(N) % 12,
        "row_id": RNG.permutation(N),
        "body": RNG.choice(["not good", "good not", "very bad"], N),
        "when": pd.to_datetime(
            {"year": 2021} | {own: RNG.integers(1, 13, N) for own in ("month", "day")}
        ),
    }
)
D["y"] = np.where(D.x / 2 - D.z / 10 + (D.g == "да") + RNG.logistic(size=N) > 1, "yes", "no")
XZG, PLAIN = ["x", "z", "g"], D[["x", "z", "g", "y"]]
GAPS = PLAIN.assign(x=D.x.mask(D.site == 0))
CHOSEN, STATISTICAL = {"lambda_": None, "folds": 5}, {"lambda_": 0}


def plus(*names):
    return D[[*XZG, *names, "y"]]


def flags(options):
    """The rule that the manual gives for turning keywords into flags."""
    for name, value in options.items():
        flag = f"--{'no-' * (value is False)}{name.rstrip('_').replace('_', '-')}"
        if isinstance(value, bool):
            yield flag
        elif isinstance(value, dict):
            yield from (f"{flag}={column}={own}" for column, own in value.items())
        elif value is not None:
            yield f"{flag}={','.join(map(str, value)) if isinstance(value, list) else value}"


def close(ours, theirs, atol=1e-3):
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, 0, atol)


def like(frame=PLAIN, weights=None, kind=LogisticRegression, atol=1e-3, **parameters):
    """A check that the model predicts as an estimator does. The frame's last column is y."""

    def check(found):
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
        own = kind(**{"standardize": True, "missing": "impute"} | parameters).fit(X, y, weights)
        return close(found.model.decision_function(frame), own.model_.decision_function(X), atol)

    return check


def tabled(frame=PLAIN, formula="y ~ x + z + g", ci=None, **options):
    """A check that the intervals, and so the estimates and errors, are those of `logistic`."""

    def check(found):
        own, names = logistic(formula, frame, **options).table(ci=ci), ["ci_low", "ci_high"]
        return close(pd.DataFrame(found.json["coefficients"])[names], own[names], 1e-4)

    return check


def estimated(function, formula, frame=D, **options):
    """A check that the estimates and their errors are those of a function of the library."""

    def check(found):
        own, names = function(formula, frame, **options).table(), ["estimate", "std_error"]
        return close(pd.DataFrame(found.json["coefficients"])[names], own[names], 1e-6)

    return check


def effect(method, *arguments, **how):
    """A check that the last table is what a method of the statistical fit gives."""

    def check(found):
        own = getattr(logistic("y ~ x + z + g", D), method)(*arguments, **how)
        names, tables = ["estimate", "std_error"], found.json.get("tables")
        return bool(tables) and close(pd.DataFrame(tables[-1]["rows"])[names], own[names], 1e-5)

    return check


def additive(**parameters):
    def check(found):
        own = library.LogisticGAM(**parameters).fit(D[XZG], D.y)
        return close(found.model.decision_function(D), own.decision_function(D[XZG]))

    return check


def has(key, value):
    return lambda found: found.json[key] == value


def held_out(found):
    return found.json["quality"]["log_loss"]["model"]


def is_on_the_test_set(found):
    test = pd.read_csv("test.csv")
    return close(held_out(found), log_loss(test.y, found.model.predict_proba(test)), 1e-9)


def is_left_out_by(column):
    """A check that the quality is that of refits, each without one value of the column."""

    def check(found):
        p = np.empty((N, 2))
        for rows in (D[column] == value for value in set(D[column])):
            own = LogisticRegression(standardize=True).fit(D[XZG][~rows], D.y[~rows])
            p[rows] = own.predict_proba(D[XZG][rows])
        return close(held_out(found), log_loss(D.y, p))

    return check


def is_the_network(seed):
    return like(kind=LogisticNetwork, hidden_layer_sizes=(2,), C=1.0, random_state=seed)


def is_corrected(found):
    own = logistic("y ~ x + z + g", D).validate(20).table().corrected
    rows = found.json.get("validation", {}).get("measures", [])
    return close([row["corrected"] for row in rows], own, 1e-6)


def is_stronger(found):
    return found.json["lambda"] > library.fit(PLAIN, "y").lambda_


FAR = PLAIN.assign(x=D.x.mask(D.index == 7, 1e7))
CASED = PLAIN.assign(g=D.g.mask(D.site == 0, D.g.str.upper()))
PADDED = PLAIN.assign(z=[f"{own:02}" for own in D.z])
BY_K = D[[*XZG, "k"]]
ONE_STEP = {"solver": "gd", "max_iter": 1}
UNPENALISED, SMOOTH = {"lambda_": None}, {"lambda_": None, "smooth": True}
SAMPLED = {"weights": "w", "weight_type": "sampling"}
SURVEY = STATISTICAL | SAMPLED | {"formula": "y ~ x", "cluster": "site"}
LONELY = D.assign(k=np.where(D.site == 0, "a", "b"))
MIXED, ABSORBED, LEVELS = "y ~ x + (1 | k)", "y ~ x | site", ["c", "a", "b"]
ALIKE = D.assign(y=np.where(D.x / 9 + (D.k == "a") + RNG.normal(size=N) / 2 > 1, "yes", "no"))

# The option, its value, the table, the other options, and the check.
OF_X = STATISTICAL | {"margins": "x", "formula": "y ~ x + z + g"}
FIT = [
    ("margins", "g", PLAIN, STATISTICAL, effect("margins", "g")),
    ("curve", "x", PLAIN, STATISTICAL, effect("curve", "x", points=9)),
    ("scale", "ratio", PLAIN, OF_X, effect("margins", "x", scale="ratio")),
    ("within", "k", D, OF_X, effect("margins", "x", by="k")),
    ("at", {"z": "5,30"}, PLAIN, OF_X, effect("margins", "x", at={"z": [5, 30]})),
    ("values", {"x": "2,6"}, PLAIN, OF_X, effect("margins", "x", values=[2, 6])),
    ("against", {"x": 4}, PLAIN, OF_X, effect("margins", "x", reference=4)),
    ("step", {"x": 3}, PLAIN, OF_X, effect("margins", "x", step=3)),
    ("figure", "x.svg", PLAIN, STATISTICAL | {"curve": "x"}, lambda _: Path("x.svg").exists()),
    ("hypothesis", "x = -z", PLAIN, STATISTICAL, effect("test", "x + z = 0")),
    ("target", "k", BY_K, {}, like(BY_K)),
    ("out", "other.json", PLAIN, {}, lambda found: load("other.json").target == "y"),
    (
        "report",
        "r.html",
        PLAIN,
        {"folds": 2},
        lambda _: Path("r.html").read_text().count("<img") > 2,
    ),
    ("drop", ["z", "g"], PLAIN, {}, like(D[["x", "y"]])),
    ("use", "row_id", plus("row_id"), {}, like(plus("row_id"))),
    ("categorical", "w", plus("w"), {}, like(plus("w"), categorical=["w"])),
    ("reference", {"g": "нет"}, PLAIN, STATISTICAL, tabled(reference={"g": "нет"})),
    ("text", "body", plus("body"), {}, like(plus("body"), text=["body"])),
    ("ngrams", 2, plus("body"), {"text": "body"}, like(plus("body"), text=["body"], ngrams=2)),
    ("case", "merge", CASED, {}, like()),
    ("case", "keep", CASED, {}, like(CASED)),
    ("weights", "w", plus("w"), {}, like(weights=D.w)),
    ("keep_outliers", True, FAR, {}, has("rows", N)),
    (
        "picture_size",
        3,
        "pictures",
        {"target": None},
        lambda found: found.model.coef.size in (9, 27),
    ),
    ("task", "linear", D[[*XZG, "w"]], {"target": "w"}, like(D[[*XZG, "w"]], kind=Ridge)),
    ("link", "probit", PLAIN, {}, like(link="probit")),
    ("link", "cloglog", PLAIN, {"stream": True}, like(link="cloglog")),
    ("link", "probit", PLAIN, STATISTICAL, tabled(link="probit")),
    ("formula", "y ~ log(x)", PLAIN, STATISTICAL, tabled(formula="y ~ log(x)")),
    ("degree", 2, PLAIN, {}, like(degree=2)),
    ("multiclass", "ovr", BY_K, {"target": "k"}, like(BY_K, multi_class="ovr")),
    ("hidden", [2], PLAIN, {}, is_the_network(0)),
    ("positive", "no", PLAIN, {}, has("classes", ["yes", "no"])),
    ("balanced", True, PLAIN, {}, like(class_weight="balanced")),
    ("balanced", False, "pictures", {"target": None}, has("notes", [])),
    ("costs", [1, 3], PLAIN, {}, has("threshold", 0.25)),
    ("threshold", 0.3, PLAIN, {}, has("threshold", 0.3)),
    ("intercept", False, PLAIN, {}, like(fit_intercept=False)),
    (
        "levels",
        LEVELS,
        BY_K,
        UNPENALISED | {"target": "k"},
        estimated(library.ordinal, "k ~ x + z + g", levels=LEVELS),
    ),
    ("smooth", True, PLAIN, UNPENALISED, additive()),
    ("bins", True, PLAIN, UNPENALISED, additive(bins=True)),
    ("monotone", {"x": "down"}, PLAIN, SMOOTH, additive(monotone={"x": -1})),
    ("interactions", "x:g", PLAIN, SMOOTH, lambda found: "x:g" in str(found.json["terms"])),
    ("lambda_", 20, PLAIN, {}, like(C=0.05)),
    ("l1_ratio", 0.7, PLAIN, {}, like(l1_ratio=0.7)),
    ("standardize", False, PLAIN, {}, like(standardize=False)),
    ("penalty_factor", {"x": 9}, PLAIN, {}, like(penalty_factor={"x": 9})),
    ("lower", {"z": 0}, PLAIN, {}, like(lower_bounds={"z": 0})),
    ("upper", {"x": 0.1}, PLAIN, {}, like(upper_bounds={"x": 0.1})),
    ("one_se", True, PLAIN, CHOSEN, is_stronger),
    ("groups", "w", plus("w"), {"folds": 4}, is_left_out_by("w")),
    (
        "time",
        "when",
        plus("when"),
        {"folds": 2},
        has("held_out_by", "2 folds by 'when', each predicted from earlier rows only"),
    ),
    ("test", "test.csv", PLAIN, {"folds": 2}, is_on_the_test_set),
    ("folds", 3, PLAIN, {}, has("held_out_by", "3 folds, of rows drawn at random")),
    ("seed", 4, PLAIN, {"hidden": [2]}, is_the_network(4)),
    (
        "seed",
        4,
        PLAIN,
        {"folds": 2},
        lambda found: (
            not close(
                held_out(found),
                library.fit(PLAIN, "y", lambda_=1, folds=2).quality["log_loss"]["model"],
                1e-6,
            )
        ),
    ),
    ("firth", True, PLAIN, STATISTICAL, tabled(firth=True)),
    ("ci", "profile", PLAIN, STATISTICAL, tabled(ci="profile")),
    ("cov", "HC3", PLAIN, STATISTICAL, tabled(cov="HC3")),
    ("cluster", "site", plus("site"), STATISTICAL, tabled(D, cluster="site")),
    (
        "weight_type",
        "sampling",
        plus("w"),
        STATISTICAL | {"weights": "w"},
        tabled(D, weights="w", weight_type="sampling"),
    ),
    (
        "baseline",
        "b",
        BY_K,
        STATISTICAL | {"target": "k"},
        tabled(D, "k ~ x + z + g", baseline="b"),
    ),
    ("bootstrap", 20, PLAIN, STATISTICAL, is_corrected),
    ("impute", True, GAPS, STATISTICAL, tabled(GAPS, missing="impute")),
    (
        "cluster",
        ["site", "z"],
        D,
        STATISTICAL | {"formula": "y ~ x"},
        tabled(D, "y ~ x", cluster=["site", "z"]),
    ),
    ("strata", "k", D, SURVEY, tabled(D, "y ~ x", **SAMPLED, cluster="site", strata="k")),
    (
        "subpopulation",
        "z > 9",
        D,
        SURVEY,
        tabled(D, "y ~ x", **SAMPLED, cluster="site", subpopulation=D.z > 9),
    ),
    (
        "lonely",
        "adjust",
        LONELY,
        SURVEY | {"strata": "k"},
        tabled(LONELY, "y ~ x", **SAMPLED, cluster="site", strata="k", lonely="adjust"),
    ),
    (
        "quadrature",
        2,
        ALIKE,
        UNPENALISED | {"formula": MIXED},
        estimated(logistic, MIXED, ALIKE, quadrature=2),
    ),
    (
        "reml",
        False,
        D,
        UNPENALISED | {"formula": "x ~ z + (1 | y)", "target": None},
        estimated(library.linear, "x ~ z + (1 | y)", reml=False),
    ),
    (
        "bias_correction",
        True,
        D,
        UNPENALISED | {"formula": ABSORBED},
        estimated(logistic, ABSORBED, bias_correction=True),
    ),
    ("solver", "gd", PLAIN, {"max_iter": 1}, like(**ONE_STEP)),
    ("learning_rate", 0.01, PLAIN, ONE_STEP, like(**ONE_STEP, learning_rate=0.01)),
    ("max_iter", 1, PLAIN, {"solver": "gd"}, like(**ONE_STEP)),
    ("tol", 1e-12, PLAIN, {"solver": "gd"}, like(solver="gd", tol=1e-12, atol=1e-10)),
    ("jobs", 1, PLAIN, {}, lambda found: found.threads[0] == 1),
    ("stream", True, PLAIN, {}, lambda found: not found.whole_reads and like()(found)),
    ("scheduler", "cluster", PLAIN, {}, lambda found: found.tasks > 0 and like()(found)),
    ("numeric", "z", PADDED, {}, like()),
]


def as_csv(frame, **how):
    return lambda path: frame.to_csv(path, index=False, **how)


def with_units(path):
    header, rest = PLAIN.to_csv(index=False).split("\n", 1)
    Path(path).write_text(f"{header}\n1,2,name,answer\n{rest}", "utf-8")


def with_sheets(path):
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        PLAIN[:50].to_excel(book, sheet_name="draft", index=False)
        PLAIN.to_excel(book, sheet_name="final", index=False)


DATED, EARLY = plus("when"), plus("when").assign(when=D.when - pd.DateOffset(years=100))
YEARS = pd.DataFrame({"2020": D.x, "2021": D.z, "2022": 1 * (D.y == "yes")})
UNNAMED = pd.DataFrame({"x1": ["first", *D.k[1:]], "x2": D.y})

# The option, its value, the table that is meant, and what writes it.
READING = [
    ("separator", "^", PLAIN, as_csv(PLAIN, sep="^")),
    ("header", True, YEARS, as_csv(YEARS)),
    ("header", False, UNNAMED, as_csv(UNNAMED, header=False)),
    ("header_rows", 2, PLAIN, with_units),
    ("decimal", ",", PLAIN, as_csv(PLAIN, sep=";", decimal=",", float_format="%.3f")),
    ("dates", "dmy", DATED, as_csv(DATED, date_format="%d/%m/%Y")),
    ("last_year", 1950, EARLY, as_csv(EARLY, date_format="%d-%b-%y")),
    ("encoding", "koi8-r", PLAIN, as_csv(PLAIN, encoding="koi8-r")),
    ("missing", -1, GAPS, as_csv(GAPS.fillna(-1))),
    ("sheet", "final", PLAIN, with_sheets),
]


def printed(found):
    return pd.read_csv(io.StringIO(found.out))


def in_sqlite(table):
    def check(found):
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            D.drop(columns="when").to_sql(table, database)
            return pd.read_sql(found.out, database)

    return check


def is_scored(y=D.y, weights=None):
    def check(found):
        expected = log_loss(y, load("m.json").predict_proba(D), sample_weight=weights)
        return close(held_out(found), expected, 1e-9)

    return check


def is_onnx(_):
    return Path("o").read_bytes() == load("m.json").to_onnx().SerializeToString()


def has_reasons(read, **options):
    def check(found):
        expected = load("m.json").reasons(D, 2, **options)
        return close(read(found).contribution_2.fillna(0), expected.contribution_2.fillna(0), 1e-9)

    return check


def is_the_card(**options):
    return lambda found: found.out == load("bins.json").scorecard(**options).to_csv()


CARD = "export bins.json --to scorecard"
SQLITE, SAID = "export m.json --to sql --dialect sqlite", np.where(D.w > 2, "yes", "no")

EVALUATE, DRIFT = "evaluate m.json all.csv --json", "drift m.json all.csv --json"


def is_judged(**options):
    def check(found):
        own = library.evaluate(load("m.json"), D, **options).table().dropna(subset="ci_low")
        return close(
            [row["ci_low"] for row in found.json["measures"] if row["ci_low"] is not None],
            own.ci_low,
            1e-6,
        )

    return check


def has_drifted(**options):
    def check(found):
        own = load("m.json").drift("all.csv", **options).table()
        return close([row["psi"] for row in found.json["columns"]], own["psi"].to_numpy(), 1e-9)

    return check


# The command, the flag with its value, and the check.
OTHERS = [
    ("fit all.csv --target y --lambda 1", "--json", has("rows", N)),
    ("fit all.csv --formula y~x --json", "--by k", has("fitted", 3)),
    (
        "predict m.json all.csv",
        "--out p.tsv",
        lambda _: close(
            pd.read_csv("p.tsv", sep="\t").p_yes, load("m.json").predict_proba(D)[:, 1], 1e-9
        ),
    ),
    (
        "predict m.json all.csv",
        "--keep w,k",
        lambda found: printed(found)[["w", "k"]].equals(D[["w", "k"]]),
    ),
    ("predict m.json all.csv", "--reasons 2", has_reasons(printed)),
    ("predict m.json all.csv --reasons 2", "--towards no", has_reasons(printed, towards="no")),
    (SQLITE, "--reasons 2", has_reasons(in_sqlite("data"))),
    (SQLITE + " --reasons 2", "--towards no", has_reasons(in_sqlite("data"), towards="no")),
    (CARD, "--points 500", is_the_card(points=500)),
    (CARD, "--odds 9", is_the_card(odds=9)),
    (CARD, "--pdo 40", is_the_card(pdo=40)),
    (CARD, "--bad no", is_the_card(bad="no")),
    ("evaluate m.json all.csv --json", "--target said", is_scored(SAID)),
    ("evaluate m.json all.csv --json", "--weights w", is_scored(weights=D.w)),
    ("evaluate m.json all.csv", "--json", is_scored()),
    (
        EVALUATE + " --weights w",
        "--weight-type frequency",
        is_judged(weights="w", weight_type="frequency"),
    ),
    (EVALUATE, "--by k", is_judged(by="k")),
    (EVALUATE, "--threshold 0.2", is_judged(threshold=0.2)),
    (EVALUATE, "--costs 1,3", is_judged(costs=(1, 3))),
    (
        EVALUATE,
        "--report r.html",
        lambda found: "Decision curve" in Path("r.html").read_text("utf-8"),
    ),
    ("drift m.json all.csv", "--json", has_drifted()),
    (DRIFT, "--by k", has_drifted(by="k")),
    (DRIFT + " --by day", "--period year", has_drifted(by="day", period="year")),
    (DRIFT, "--weights w", has_drifted(weights="w")),
    (DRIFT, "--reference some.csv", has_drifted(reference="some.csv")),
    (DRIFT + " --weights w", "--limit 9", lambda found: found.json["limit"] == 9),
    ("show m.json", "--json", has("classes", ["no", "yes"])),
    ("export m.json --out o", "--to onnx", is_onnx),
    (
        "export m.json --to sql",
        "--dialect sqlite",
        lambda found: found.out.strip() == load("m.json").to_sql("sqlite"),
    ),
    (
        SQLITE,
        "--table new",
        lambda found: close(
            in_sqlite("new")(found).p_yes, load("m.json").predict_proba(D)[:, 1], 1e-9
        ),
    ),
    (SQLITE, "--keep w", lambda found: in_sqlite("data")(found).w.equals(D.w)),
    (
        "export m.json --to sql",
        "--out o",
        lambda _: Path("o").read_text("utf-8").strip() == load("m.json").to_sql(),
    ),
]


def require_effect(run, arguments, flag, check):
    """Without the flag, the command must be refused or the check must not hold."""
    no_such_result = KeyError, TypeError, AttributeError, OSError, library.InputError
    with contextlib.suppress(Refused, *no_such_result):
        assert not check(run(*arguments))
    assert check(run(*arguments, *flag))


class Refused(Exception):
    pass


@pytest.fixture
def run(ogive):
    def command(*arguments):
        try:
            return ogive(*arguments)
        except AssertionError as error:
            raise Refused(error) from None

    return command


def write_pictures():
    for k in range(12):
        Path(folder := f"pictures/{'ab'[k < 4]}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (6, 6), 10 * k).save(f"{folder}/{k}.png")


def spy(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given[0]) or real(*given))
    return calls


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=1, processes=False, dashboard_address=None) as own:
        yield own


def require_agreement(found, data, options):
    result = library.fit(data, **options)
    assert np.array_equal(result.model.coef, found.model.coef)
    assert (result.quality, result.rows) == (found.json["quality"], found.json["rows"])
    assert (len(result.notes), result.columns) == (len(found.json["notes"]), found.json["columns"])


@pytest.mark.parametrize(
    ("name", "value", "table", "others", "check"), FIT, ids=[c[0] for c in FIT]
)
def test_fit(run, request, monkeypatch, name, value, table, others, check):
    data = table if isinstance(table, str) else "data.csv"
    write_pictures() if isinstance(table, str) else table.to_csv(data, index=False)
    PLAIN[:40].to_csv("test.csv", index=False)
    cluster = request.getfixturevalue("cluster") if name == "scheduler" else None
    value = cluster.scheduler_address if cluster else value
    reads, limits = spy(monkeypatch, Scan, "read"), spy(monkeypatch, running, "computing")
    options = {"target": "y", "lambda_": 1, "folds": 0, "out": "m.json"} | others
    last = SimpleNamespace()

    def checked(found):
        model = load("m.json" if name != "out" else "other.json")
        tasks = cluster.scheduler.n_tasks if cluster else 0
        vars(last).update(vars(found), model=model, tasks=tasks, threads=limits[-1:])
        last.whole_reads, reads[:] = len(reads), []
        return check(last)

    require_effect(run, ["fit", data, "--json", *flags(options)], flags({name: value}), checked)
    if name != "report":  # which is slow, and `test_job.py` has it
        require_agreement(last, data, options | {name: value})


@pytest.mark.parametrize("command", ["fit", "predict", "evaluate", "drift"])
@pytest.mark.parametrize(("name", "value", "meant", "write"), READING, ids=[c[0] for c in READING])
def test_reading(run, command, name, value, meant, write):
    write(data := "data.xlsx" if name == "sheet" else "data.csv")
    options = {"target": meant.columns[-1], "lambda_": 1, "folds": 0}
    model = library.fit(DATED if name == "last_year" else meant, **options, out="m.json").model
    p = model.predict_proba(meant)
    arguments, check = {
        "fit": (
            [data, *flags(options | {"out": "new.json"})],
            lambda found: like(meant)(SimpleNamespace(model=load("new.json"))),
        ),
        "predict": (
            ["m.json", data],
            lambda found: close(printed(found).filter(like="p_"), p, 1e-9),
        ),
        "evaluate": (
            ["m.json", data, "--json"],
            lambda found: close(held_out(found), log_loss(meant.iloc[:, -1], p), 1e-6),
        ),
        "drift": (
            ["m.json", data, "--json"],
            lambda found: close(
                [row["psi"] for row in found.json["columns"]], model.drift(meant).table().psi, 1e-9
            ),
        ),
    }[command]
    require_effect(run, [command, *arguments], flags({name: value}), check)
    if command == "fit":
        assert like(meant)(library.fit(data, **options, **{name: value}))


@pytest.mark.parametrize(
    ("command", "flag", "check"), OTHERS, ids=[c[0][:4] + c[1] for c in OTHERS]
)
def test_the_other_commands(run, command, flag, check):
    D.assign(said=SAID, day=pd.date_range("2024-11-01", periods=N)).to_csv("all.csv", index=False)
    D[:40].to_csv("some.csv", index=False)
    library.fit(PLAIN, "y", lambda_=1, folds=0, out="m.json")
    if command == CARD:
        library.fit(PLAIN, "y", bins=True, folds=0, out="bins.json")
    require_effect(run, command.split(), flag.split(), check)


def offered(command, capsys):
    with pytest.raises(SystemExit):
        main([*command, "--help"])
    return capsys.readouterr().out


def flags_of(command, capsys):
    entries = re.findall(
        r"^  (--[\w-]+)(?:, (--[\w-]+))?", offered([command], capsys), re.MULTILINE
    )
    return {flag for entry in entries for flag in entry if flag}


def test_every_flag_has_a_case(capsys):
    def named(cases):
        return {flag.split("=")[0] for case in cases for flag in flags({case[0]: case[1]})}

    tested = {"fit": named(FIT + READING), "predict": named(READING), "evaluate": named(READING)}
    tested["compile"], tested["drift"] = set(), named(READING)
    for command, flag, _ in OTHERS:
        tested.setdefault(command.split()[0], set()).add(flag.split()[0])
    commands = re.findall(r"^    (\w+) ", offered([], capsys), re.MULTILINE)
    commands = set(commands) - {"table", "pool"}  # tests/publication has theirs
    assert {command: flags_of(command, capsys) for command in commands} == tested


def test_python_has_the_same_options(capsys):
    keywords = {name.rstrip("_") for name in inspect.signature(library.fit).parameters}
    own = {re.sub("^--(no-)?", "", flag).replace("-", "_") for flag in flags_of("fit", capsys)}
    assert own - {"json"} == keywords - {"data"}
