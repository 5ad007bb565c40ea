"""What a paper's table says, and that each format keeps users' text as text."""

import re
from html.parser import HTMLParser
from pathlib import Path

import docx
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from numpy.testing import assert_allclose
from scipy import stats

import ogive
from ogive.inference.notation import p_text, with_interval
from ogive.publication import panels

D = pd.read_csv(Path(__file__).parents[2] / "examples/patients.csv")
FIT = ogive.logistic("sick ~ age + race + smoke", D)
ODD = r"<b>a|b</b> *c* _d_ [e](f) `g` $h$ &amp; \input{x} 5% #1 ~^ -- é www.a.b"


def cells(table):
    return {row[0]: row[1:] for row in table.rows}


def interval(log_ratio, error, unit=1):
    half = stats.norm.ppf(0.975) * error
    return "{:.2f} ({:.2f}–{:.2f})".format(*np.exp(unit * (log_ratio + np.array([0, -half, half]))))


@pytest.mark.parametrize(
    ("numbers", "is_ratio", "text"),
    [
        ((2.791, 1.288, 6.049), True, "2.79 (1.29–6.05)"),
        ((1.00031, 1.00012, 1.0005), True, "1.0003 (1.0001–1.0005)"),
        ((0.02, 0.0004, 1.3), True, "0.02 (0.0004–1.30)"),
        ((2500, 3, 4e9), True, "2,500.00 (3.00 to 4.00e+09)"),
        ((3, 0, np.inf), True, "3.00 (0.00–∞)"),
        ((-0.001, -1.2, 1.2), False, "0.00 (−1.20 to 1.20)"),
        ((3e-9, 1e-9, 5e-9), False, "3.00e−09 (1.00e−09 to 5.00e−09)"),
        ((2, np.nan, np.nan), True, "2.00 (–)"),
        ((np.nan, np.nan, np.nan), True, "–"),
    ],
)
def test_intervals_are_written_as_journals_do(numbers, is_ratio, text):
    assert with_interval(*numbers, is_ratio) == text


def test_p_values_are_written_as_journals_do():
    texts = map(p_text, [1e-300, 0.00099, 0.001, 0.0449, 0.0996, 0.5, 0.995, np.nan])
    assert list(texts) == ["<0.001", "<0.001", "0.001", "0.045", "0.10", "0.50", ">0.99", "–"]


def test_a_crude_odds_ratio_is_the_cross_product_with_woolfs_interval():
    (a, b), (c, d) = pd.crosstab(D.smoke, D.sick).to_numpy()
    found = cells(ogive.table(FIT, univariable=True))
    assert found["yes"][0] == f"{d}/{c + d} ({100 * d / (c + d):.1f})"
    assert found["yes"][1] == interval(np.log(a * d / (b * c)), np.sqrt(sum(1 / np.r_[a, b, c, d])))
    assert found["no"][1::2] == ["Reference"] * 2
    assert found["Events"][1] == str(b + d)


def test_a_factor_has_one_test_of_the_same_kind_as_its_intervals():
    b, V = FIT.table().estimate[2:4], FIT.covariance[2:4, 2:4]
    wald = stats.chi2.sf(b @ np.linalg.solve(V, b), 2)
    ratio = stats.chi2.sf(ogive.logistic("sick ~ age + smoke", D).deviance - FIT.deviance, 2)
    assert p_text(wald) != p_text(ratio)
    assert cells(ogive.table(FIT))["race"][-1] == p_text(wald)
    assert cells(ogive.table(FIT, ci="profile"))["race"][-1] == p_text(ratio)
    assert cells(ogive.table(FIT, p_values="level"))["white"][-1] == p_text(FIT.table().p_value[3])


def test_units_and_values_agree_with_rescaled_columns():
    estimate, error = FIT.table().loc[1, ["estimate", "std_error"]]
    assert cells(ogive.table(FIT, per={"age": 10}))["age, per 10"][1] == interval(
        estimate, error, 10
    )
    assert cells(ogive.table(FIT, at={"age": [40, 70]}))["70"][1] == interval(estimate, error, 30)


def test_a_curve_is_the_same_however_it_is_written():
    fits = [
        ogive.logistic(f"sick ~ {own} + smoke", D) for own in ("age + I(age^2)", "poly(age, 2)")
    ]
    first, second = (ogive.table(own, univariable=True) for own in fits)
    assert first.rows == second.rows
    assert cells(first)[f"{D.age.median():g}"][1] == "Reference"


def test_no_intercept_and_a_flag_give_the_rows_of_a_usual_factor():
    usual = ogive.table(ogive.logistic("sick ~ race + age", D))
    assert ogive.table(ogive.logistic("sick ~ 0 + race + age", D)).rows == usual.rows
    flag = ogive.logistic((D.smoke == "yes").to_numpy(float)[:, None], D.sick)
    factor = ogive.logistic("sick ~ smoke", D)
    assert [own[1:] for own in ogive.table(flag).rows] == [
        own[1:] for own in ogive.table(factor).rows
    ]


def test_an_effect_within_an_interaction_is_marked_and_explained():
    fits = [ogive.logistic(f"sick ~ {own}", D) for own in ("race * smoke", "smoke * race")]
    table = ogive.table(*fits, labels={"smoke[no]": "Never"})
    within = cells(ogive.table(ogive.logistic("sick ~ race", D[D.smoke == "no"])))
    assert cells(table)["white"][1] == within["white"][1] + "†"
    assert all(row[2:4] == row[4:6] for row in table.rows)
    assert "white × yes" in cells(table)
    assert any("race is for smoke = Never" in note for note in table.notes)


def test_a_factor_beside_a_curve_is_compared_at_the_curves_reference():
    fit = ogive.logistic("sick ~ race * poly(age, 2)", D)
    table = ogive.table(fit, at={"age": [60, 40]})
    centred = ogive.logistic("sick ~ race * (I(age - 60) + I((age - 60)^2))", D).table()
    assert cells(table)["white"][1] == interval(*centred.loc[2, ["estimate", "std_error"]]) + "†"
    assert any("race is for age = 60." in note for note in table.notes)
    with pytest.raises(ogive.InputError, match="no value at"):
        ogive.table(ogive.logistic("sick ~ log(dose)", D), at={"dose": [1, 0]})


def test_a_variable_or_a_group_with_no_fit_is_named(monkeypatch):
    failure = ogive.InputError("The reason.")
    monkeypatch.setattr(panels, "univariable_fits", lambda _, names: dict.fromkeys(names, failure))
    with pytest.warns(ogive.DataWarning, match="no univariable estimate for .*The reason"):
        table = ogive.table(FIT, univariable=True, show=["smoke"])
    assert cells(table)["yes"][1] == "–"
    data = D.assign(sick=D.sick * (D.race != "white"))
    with pytest.warns(ogive.DataWarning):
        fits = ogive.logistic("sick ~ age", data, by="race")
    with pytest.warns(ogive.DataWarning, match="no fit for race = white"):
        assert len(ogive.table(fits).headings) == 5


def test_models_of_other_rows_have_their_own_counts():
    table = ogive.table(ogive.logistic("sick ~ race", D, by="smoke"))
    assert table.headings[1::3] == [f"smoke = {own}: Events/N (%)" for own in ("no", "yes")]
    totals = [own.split()[0].partition("/")[2] for own in cells(table)["white"][::3]]
    assert totals == list(map(str, pd.crosstab(D.race, D.smoke).loc["white"]))


def test_what_cannot_be_estimated_has_no_number():
    data = D.assign(twin=D.age)
    found = cells(ogive.table(ogive.logistic("sick ~ age + twin", data)))
    assert found["age"] == found["twin"] == ["–", "–"]


def test_hidden_terms_are_named_and_labels_reach_transforms():
    fit = ogive.logistic("sick ~ cut(age, c(0, 50, 99)) + log(dose) + race + smoke", D)
    labels = {"age": "Age", "dose": "Dose", "race": "Race", "clinic": "Not in this model"}
    table = ogive.table(fit, show=["age", "dose"], labels=labels, counts=False, p_values=None)
    assert [own[0] for own in table.rows[:4]] == ["Age", "(0,50]", "(50,99]", "log(Dose)"]
    assert table.headings == ["Variable", "OR (95% CI)"]
    assert "Also adjusted for Race, smoke." in table.notes[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"labels": {"agee": "Age"}}, "Did you mean 'age'"),
        ({"labels": {"race[green]": "Green"}}, "race.green."),
        ({"labels": ["Age"]}, "a dict"),
        ({"show": ["dose"]}, "'dose'"),
        ({"per": {"race": 2}}, "numbers"),
        ({"per": {"age": -1}}, "above 0"),
        ({"per": {"age": 5}, "at": {"age": [1, 2]}}, "several values"),
        ({"at": {"age": [50]}}, "reference first"),
        ({"at": {"race": [1, 2]}}, "numbers"),
        ({"names": ["a", "b"]}, "one for each"),
        ({"p_values": "all"}, "p_values"),
        ({"digits": -1}, "digits"),
        ({"level": 95}, "between 0 and 1"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(ogive.InputError, match=words):
        ogive.table(FIT, **options)


def test_bad_fits_and_files_are_refused(tmp_path):
    for fits in ([], [FIT.model], [D], [ogive.logistic("sick ~ 1", D)]):
        with pytest.raises(ogive.InputError, match="needs|nothing to show"):
            ogive.table(*fits)
    with pytest.raises(ogive.InputError, match=".docx"):
        ogive.table(FIT).save(tmp_path / "table.doc")


@pytest.fixture(scope="module")
def odd():
    fit = ogive.logistic("sick ~ age + race", D.replace({"race": {"white": "w" + ODD + "\x1b\n"}}))
    return ogive.table(fit, fit, names=[ODD, "b"], labels={"age": ODD}, title="# " + ODD)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.rows, self.text, self.in_cell = set(), [], "", False
        self.feed(text)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data.lstrip("\N{EM SPACE}")


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_pages_keep_text_as_text(odd, suffix, tmp_path):
    odd.save(path := tmp_path / f"table.{suffix}")
    text = path.read_text("utf-8")
    page = Page(MarkdownIt().enable("table").render(text) if suffix == "md" else text)
    assert page.rows[-len(odd.rows) :] == odd.rows
    assert not page.tags & {"b", "em", "a", "code", "h1"}
    assert "# " + ODD in page.text
    assert Page(odd._repr_html_()).rows[2:] == odd.rows


def test_word_keeps_text_as_text(odd, tmp_path):
    odd.save(path := tmp_path / "table.docx")
    document = docx.Document(path)
    assert [[own.text for own in row.cells] for row in document.tables[0].rows][2:] == odd.rows
    assert [own.text for own in document.paragraphs] == ["# " + ODD, *odd.notes]


def test_latex_has_no_command_or_cell_from_a_user(odd, tmp_path):
    odd.save(path := tmp_path / "table.tex")
    text = path.read_text("ascii")
    assert r"\input" not in text
    assert not re.search(r"(?<!\\)[$#_~^<|]|>(?!\\linewidth)|--", text)
    rows = [own for own in text.splitlines() if own.startswith("{")]
    assert [len(re.findall(r"(?<!\\)&", own)) for own in rows] == [5] * (len(odd.rows) + 1)


def test_a_terminal_gets_no_control_characters(odd):
    assert all(line.isprintable() for line in repr(odd).splitlines())


def test_forest_plots_carry_the_tables_numbers(odd):
    figure = odd.plot()
    assert {own.get_text() for own in figure.texts} >= {x for row in odd.rows for x in row if x}
    table = ogive.table(FIT)
    drawn = [own.get_segments()[0][:, 0] for own in table.plot().axes[0].collections]
    assert_allclose(drawn, np.exp(FIT.table()[["ci_low", "ci_high"]][1:]))
    written = " ".join(own.get_text() for own in FIT.plot().texts)
    assert all(cells(table)[name][1] in written for name in ("age", "other", "white", "yes"))
    plt.close("all")
