from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import exact_fit
from sklearn.feature_extraction.text import TfidfVectorizer

import ogive
from ogive import LogisticRegression
from ogive.data.frames import as_table
from ogive.features.inputs import Text


def draw(words, joint, rows=200):
    rng = np.random.default_rng(0)
    return [joint.join(rng.choice(words, rng.integers(0, 8))) for _ in range(rows)]


@pytest.mark.parametrize("ngrams", [1, 2, 3])
def test_text_is_tf_idf(ngrams, tmp_path):
    texts = draw(["Free", "money!", "meeting", "at", "noon", "café", "x", "win"], " ")
    y = np.array(["Free" in text for text in texts])
    LogisticRegression(text="body", ngrams=ngrams).fit({"body": texts}, y).model_.save(
        tmp_path / "m"
    )
    model, peer = ogive.load(tmp_path / "m"), TfidfVectorizer(min_df=2, ngram_range=(1, ngrams))
    expected = exact_fit(peer.fit_transform(texts), y)[0]
    assert model.names == [f"body[{word}]" for word in peer.get_feature_names_out()]
    assert_allclose(model.predict_proba({"body": texts}), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("words", "longest"),
    [
        (["满意", "产品", "失望", "快递"], 2),
        (["すき", "カメラ", "きらい"], 3),
        (["ชอบ", "มาก", "เลว"], 3),
    ],
)
def test_scripts_without_spaces_are_runs_of_characters(words, longest):
    texts = draw(words, "")
    y = np.array([words[0] in text for text in texts])
    X = TfidfVectorizer(min_df=2, analyzer="char", ngram_range=(1, longest)).fit_transform(texts)
    model = LogisticRegression(text="body").fit({"body": texts}, y)
    assert_allclose(model.predict_proba({"body": texts}), exact_fit(X, y)[0], atol=1e-4)


def test_words_beside_such_a_script_stay_words():
    model = LogisticRegression(text="c").fit({"c": ["iPhone很好 ดี"] * 2}, [0, 1])
    assert model.coef_names_ == ["c[iphone]", "c[ดี]", "c[好]", "c[好ดี]", "c[很]", "c[很好]"]


def test_case_width_and_accents_have_one_form():
    texts = ["café straße fine", "tea"] * 4
    model = LogisticRegression(text="c").fit({"c": texts}, [0, 1] * 4)
    forms = [texts[0], normalize("NFD", texts[0]), "CAFÉ STRASSE ﬁne", "ｃａｆé straße ＦＩＮＥ"]
    z = model.decision_function({"c": forms})
    assert_allclose(z, z[0])


def test_format_1_splits_text_as_it_did():
    old, rows = Text("c", ("straße", "很好吃"), (1.0, 1.0)), as_table({"c": ["Straße", "很好吃"]})
    assert_allclose(old.read(rows).toarray(), np.eye(2))
    assert replace(old, unicode=True).read(rows).nnz == 0
