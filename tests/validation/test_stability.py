"""The stability index against its definition, and what a model keeps for it."""

import json

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli.main import main


def rows(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=n), "income": rng.lognormal(size=n)})
    d["flag"], d["kind"] = 1 * (rng.random(n) < 0.97), rng.choice(list("abc"), n)
    return d.assign(y=1 * (d.x + 0.5 * (d.kind == "a") + rng.logistic(size=n) > 0))


OLD, NEW = rows(), rows(1500, 1)
MODEL = ogive.logistic("y ~ x + log(income) + flag + kind", OLD).model


def psi(old, new):
    return float(np.sum((new - old) * np.log(new / old)))


def test_the_definition():
    new = NEW.assign(x=1.3 * NEW.x + 0.3, kind=NEW.kind.mask(NEW.index < 300, "a"))
    found = MODEL.drift(new)
    scores = MODEL.decision_function(OLD), MODEL.decision_function(new)
    for name, (before, now) in {"x": (OLD.x, new.x), "(score)": scores}.items():
        edges = np.sort(before)[199:-1:200] / 2 + np.sort(before)[200::200] / 2
        assert found[name] == pytest.approx(psi(0.1, np.bincount(np.digitize(now, edges)) / 1500))
    shares = (own.kind.value_counts(normalize=True) for own in (OLD, new))
    assert found["kind"] == pytest.approx(psi(*shares))
    assert found.bins("kind").psi.sum() == pytest.approx(found["kind"])


def test_a_value_that_most_rows_share_has_its_own_bin():
    new = NEW.assign(flag=1 * (NEW.index % 2 > 0))
    share = OLD.flag.mean()
    assert MODEL.drift(new)["flag"] == pytest.approx(psi(np.array([1 - share, share]), 0.5))
    assert MODEL.drift(NEW.assign(flag=2))["flag"] > 5
    assert MODEL.drift(OLD.astype({"x": "float32", "income": "float32"})).table().psi.max() == 0


def test_rows_that_would_stop_prediction_are_counted():
    new = NEW.assign(x=NEW.x.mask(NEW.index < 150), income=NEW.income.mask(NEW.index >= 1425, -1))
    new["kind"] = ["z"] * 300 + [None] * 30 + list(NEW.kind[330:])
    table = MODEL.drift(new).table().set_index("column")
    assert dict(table.missing) == {"(score)": 0.15, "x": 0.1, "income": 0, "flag": 0, "kind": 0.02}
    assert table.unseen["kind"] == 0.2
    assert np.isfinite(table.psi).all()
    assert MODEL.drift(NEW.assign(x=np.nan)).table().missing[0] == 1


def test_chance_is_passed_one_time_in_twenty():
    many = rows(100_000, 2)
    table = MODEL.drift(many, by=many.index // 500, reference=rows(100_000, 3)).table()
    table = table[table.column.isin(["x", "income", "kind"]) & (table.by != "(all)")]
    assert 0.03 < (table.psi > table.by_chance).mean() < 0.08


def test_many_levels_and_text():
    old = OLD.assign(town=[f"t{j % 400}" for j in OLD.index], note=["good day", "bad day"] * 1000)
    fit = ogive.LogisticRegression(text="note").fit(old[["town", "note"]], old.y)
    assert fit.drift(old.sample(500, random_state=0))["town"] < 0.1
    assert fit.drift(old[old.index % 400 < 100])["town"] > 0.25
    assert fit.drift(old.assign(note=["good", "guten Tag"] * 1000)).table().unseen.iloc[-1] == 0.5


@pytest.mark.parametrize(
    ("period", "labels"),
    [
        ("day", ["2024-12-29", "2024-12-30", "2025-01-05"]),
        ("week", ["2024-12-23", "2024-12-30"]),
        ("quarter", ["2024-Q4", "2025-Q1"]),
        ("year", ["2024", "2025"]),
    ],
)
def test_periods(period, labels):
    days = pd.to_datetime(["2025-01-05 23:00", "2024-12-29 23:59", "2024-12-30 00:00", None] * 375)
    table = MODEL.drift(NEW.assign(day=days), by="day", period=period).table()
    assert list(table.day.unique()) == ["(all)", *labels, "(missing)"]
    with pytest.raises(ogive.InputError, match="needs dates"):
        MODEL.drift(NEW, by="flag", period=period)


def test_changed_coefficients_lose_the_old_scores():
    found = MODEL.with_coefficients(2 * MODEL.coef, MODEL.intercept).drift(OLD)
    assert "(score)" not in list(found.table().column)
    assert "score is not compared" in found.notes[0]


def test_the_command_and_the_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    MODEL.save("m.json")
    OLD.to_csv("old.csv", index=False)
    new = NEW.assign(month=1 + NEW.index // 150, x=NEW.x + 2 * (NEW.index >= 1350))
    new.drop(columns="y").to_csv("new.csv", index=False)
    assert main(["drift", "m.json", "new.csv", "--limit", "0.25"]) == 0
    capsys.readouterr()
    assert main(["drift", "m.json", "new.csv", "--limit", "0.5", "--by", "month", "--json"]) == 3
    out, err = capsys.readouterr()
    past = json.loads(out)["past_limit"]
    assert [(row["month"], row["column"]) for row in past] == [("10", "(score)"), ("10", "x")]
    assert "'x' in 10" in err

    document = json.loads((tmp_path / "m.json").read_text())
    (tmp_path / "bare.json").write_text(json.dumps(document | {"reference": None}))
    assert main(["drift", "bare.json", "new.csv"]) == 1
    assert "--reference DATA" in capsys.readouterr().err
    assert main(["drift", "bare.json", "new.csv", "--reference", "old.csv", "--json"]) == 0
    found = [row["psi"] for row in json.loads(capsys.readouterr().out)["columns"]]
    assert found == pytest.approx(list(MODEL.drift(new).table().psi))

    document["reference"]["columns"]["x"]["edges"].pop()
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(ogive.InputError, match="damaged"):
        ogive.load("m.json")
