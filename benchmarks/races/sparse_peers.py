"""Threaded solvers that are made for sparse data."""

import os
from functools import partial
from types import SimpleNamespace

import numpy as np
import scipy.sparse


def liblinear_multicore(X, y, tol, C, l1_ratio):
    from liblinear.liblinearutil import train

    # -R leaves the intercept unpenalised.
    options = f"-s {6 if l1_ratio else 0} -c {C} -e {tol} -B 1 -R -m {os.cpu_count()} -q"
    model = train(y, scipy.sparse.csr_matrix(X), options)
    w = np.ctypeslib.as_array(model.w, (X.shape[1] + 1,)).copy()
    w *= 1 if model.get_labels()[0] == y.max() else -1
    return SimpleNamespace(coef_=w[None, :-1], intercept_=w[-1:])


def cyanure(X, y, tol, C, l1_ratio):
    from cyanure.estimators import Classifier

    model = Classifier(
        loss="logistic" if y.max() == 1 else "multiclass-logistic",
        penalty="l1" if l1_ratio else "l2",
        lambda_1=1 / (C * len(y)),
        tol=tol,
        max_iter=5000,
        verbose=False,
    ).fit(scipy.sparse.csr_matrix(X), y)
    return SimpleNamespace(coef_=model.coef_.T, intercept_=np.ravel(model.intercept_))


def peers(C, l1_ratio=0, is_binary=True):
    """liblinear has no softmax."""
    fits = {"liblinear-multicore": liblinear_multicore} if is_binary else {}
    fits["cyanure"] = cyanure
    return {name: partial(fit, C=C, l1_ratio=l1_ratio) for name, fit in fits.items()}
