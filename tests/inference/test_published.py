import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive


def test_ucla_admissions(published, expected):
    known = expected["ucla_admissions"]
    fit = ogive.logistic("admit ~ gre + gpa + C(rank)", pd.read_csv(published / "binary.csv"))
    table = fit.table()
    for column, key, tolerance in [
        ("estimate", "coef", 1e-8),
        ("std_error", "se", 1e-6),
        ("statistic", "z", 6e-4),
        ("p_value", "p", 1e-6),
    ]:
        assert_allclose(table[column], known[key], atol=tolerance)
    assert_allclose(table[["ci_low", "ci_high"]], known["wald_ci95"], atol=1e-6)
    assert_allclose(
        fit.table(ci="profile")[["ci_low", "ci_high"]], known["profile_ci95"], atol=1e-4
    )
    assert_allclose(
        [fit.null_deviance, fit.deviance, fit.aic], known["null_deviance,deviance,aic"], atol=0.005
    )


@pytest.mark.parametrize("name", ["saheart_esl_table_4_2", "saheart_esl_table_4_3"])
def test_heart_disease(name, published, expected):
    known, data = expected[name], pd.read_csv(published / "SAheart.csv")
    table = ogive.logistic(data[known["terms"][1:]], data.chd).table()
    assert_allclose(table[["estimate", "std_error"]].T, [known["coef"], known["se"]], atol=5.1e-4)
    assert_allclose(table.statistic, known["z"], atol=0.005)
    if "coef_R" in known:
        assert_allclose(table.estimate, known["coef_R"], atol=1e-7)


def test_multinomial(published, expected):
    known, data = expected["hsbdemo_multinomial"], pd.read_csv(published / "hsbdemo.csv")
    data["ses"] = pd.Categorical(data.ses, ["low", "middle", "high"])
    fit = ogive.logistic("prog ~ ses + write", data, baseline="academic")
    assert_allclose(fit.table().estimate.to_numpy().reshape(2, 4), known["coef"], atol=1e-4)
    assert_allclose(fit.table().std_error.to_numpy().reshape(2, 4), known["se"], atol=1e-5)
    assert_allclose(
        [-fit.log_likelihood, fit.deviance, fit.aic],
        [known["neg_loglik"], *known["deviance,aic"]],
        atol=1e-4,
    )


@pytest.mark.parametrize("name", ["endometrial_firth", "sex2_firth"])
def test_firth(name, published, expected):
    known = expected[name]
    data = pd.read_csv(published / known["file"])
    with pytest.raises(ogive.SeparationError, match="'NV'|'dia'"):
        ogive.logistic(f"{known['y']} ~ .", data)
    table = ogive.logistic(f"{known['y']} ~ .", data, firth=True).table()
    assert_allclose(table.estimate, known["coef"], atol=2e-6)
    assert_allclose(table.std_error, known["se_fisher"], atol=1e-5)
    assert_allclose(table[["ci_low", "ci_high"]], known["profile_ci95"], atol=1e-5)
    assert_allclose(table.statistic**2, known["penalised_lr_chisq"], atol=1e-5)
