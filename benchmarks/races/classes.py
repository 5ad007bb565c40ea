"""Many classes, on embeddings and on words, and other shapes that are hard on a Hessian."""

from functools import partial

from benchmarks import datasets
from benchmarks.races import l2, lasso

FIRST_ORDER = ("newton-cholesky", "glum", "liblinear", "sag", "saga")


def embeddings(rows, columns, classes, C, target=2):
    title = f"embeddings, {rows:,} × {columns:,}, {classes:,} classes, C={C:g}"
    load = partial(datasets.embeddings, rows, columns, classes)
    return l2.race(title, target, load, C, FIRST_ORDER)


def words(rows, columns, classes, C):
    title = f"60 words a row, {rows:,} × {columns:,}, {classes} classes, C={C:g}"
    race = l2.race(title, 2, partial(datasets.topics, rows, columns, classes), C, FIRST_ORDER)
    return l2.with_sparse_peers(race, C, is_binary=False)


RACES = {
    "embed-hundred": embeddings(30_000, 768, 100, 10.0, target=4),
    "embed-strong": embeddings(7800, 768, 100, 0.1),
    "embed-weak": embeddings(7800, 768, 100, 10.0),
    "embed-two": embeddings(11_000, 1536, 2, 1.0),
    "embed-thousand": embeddings(20_000, 384, 1000, 10.0),
    "embed-news": l2.race(
        "MiniLM embeddings of 20 Newsgroups, 11k × 384, C=10",
        2,
        datasets.news_embeddings,
        10.0,
        FIRST_ORDER,
    ),
    "words": words(10_000, 3000, 30, 10.0),
    "words-wide": words(10_000, 200_000, 30, 0.1),
    "lasso-classes": lasso.single(
        "multinomial lasso, correlated, 2,000 × 900, five classes",
        2,
        partial(datasets.correlated_classes, 2000, 900, 5),
        1.0,
        ["newton-cd", "saga"],
    ),
}
