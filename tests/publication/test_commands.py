"""`ogive table` and `ogive pool` give what the functions give."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.cli.main import main

STACKED = pd.read_csv(Path(__file__).parents[1] / "inference/pooling/copies.csv")
COPIES = [own.drop(columns=".imp") for number, own in STACKED.groupby(".imp") if number]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    STACKED.to_csv("stacked.csv", index=False, sep=";")
    for number, own in enumerate(COPIES):
        own.to_csv(f"copy{number}.csv", index=False)

    def run(command, status=0):
        assert main(shlex.split(command)) == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--univariable --name A --name B", {"univariable": True, "names": ["A", "B"]}),
        ("--label 'g[b]=B = b' --label x=X", {"labels": {"g[b]": "B = b", "x": "X"}}),
        (
            "--show x,z --per x=2 --at z=1,3",
            {"show": ["x", "z"], "per": {"x": 2}, "at": {"z": [1, 3]}},
        ),
        ("--level 0.9 --digits 3 --title T", {"level": 0.9, "digits": 3, "title": "T"}),
        (
            "--p-values none --no-counts --ci profile",
            {"p_values": None, "counts": False, "ci": "profile"},
        ),
    ],
)
def test_table(run, flags, options):
    found = run(f"table copy0.csv --formula 'y ~ x' --formula 'y ~ x + z + g' {flags} --out t.txt")
    fits = (ogive.logistic(own, COPIES[0]) for own in ("y ~ x", "y ~ x + z + g"))
    assert found.out == f"{ogive.table(*fits, **options)}\n" == Path("t.txt").read_text("utf-8")


def test_table_takes_the_options_of_a_fit(run):
    flags = "--link probit --reference g=b --weights w --weight-type sampling --cluster site"
    found = run(f"table copy0.csv --formula 'y ~ x + g' {flags} --univariable")
    options = {"weights": "w", "weight_type": "sampling", "cluster": "site"}
    fit = ogive.logistic("y ~ x + g", COPIES[0], link="probit", reference={"g": "b"}, **options)
    assert found.out == f"{ogive.table(fit, univariable=True)}\n"


@pytest.mark.parametrize("data", ["copy*.csv", "stacked.csv --copies .imp --separator ';'"])
def test_pool(run, data):
    pooled = ogive.pool(ogive.logistic("y ~ x + g", own) for own in COPIES)
    found = run(f"pool {data} --formula 'y ~ x + g' --json --out model.json")
    assert ("before imputing" in found.err) == ("stacked" in data)
    table = pd.DataFrame(json.loads(found.out)["coefficients"])
    assert_allclose(table.iloc[:, 1:], pooled.table().iloc[:, 1:], 1e-5)
    assert_allclose(ogive.load("model.json").coef, pooled.model.coef, 1e-5)
    assert "Wald, pooled (D1)" in run(f"pool {data} --formula 'y ~ x + g'").out
    found = run(f"table {data} --pool --formula 'y ~ x + g' --univariable")
    assert found.out == f"{ogive.table(pooled, univariable=True)}\n"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("pool copy0.csv --formula y~x", "2 or more imputed copies"),
        ("pool stacked.csv --copies x --formula y~z", "must number the copies"),
        ("pool copy*.csv --formula y~x --out copy1.csv", "overwritten"),
        ("table copy0.csv --formula y~x --out t.xls", ".docx"),
        ("table copy0.csv --formula y~x --per x", "--per age=10"),
        ("table copy0.csv --formula y~x --label q=Q", "--label names"),
    ],
)
def test_mistakes(run, command, words):
    assert words in run(command, 1).err
