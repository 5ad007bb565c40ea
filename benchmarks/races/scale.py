"""Dask with two worker processes, and a GPU where there is one."""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np

from benchmarks import datasets
from benchmarks.race import Race
from benchmarks.races import l2

_PLACED = {}


def placed(move, X, y):
    """The data is moved once, outside the timing."""
    if not _PLACED:
        _PLACED["data"] = move(X, y)
    return _PLACED["data"]


@cache
def client():
    from distributed import Client

    return Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def to_cluster(X, y):
    import dask.array as da

    def spread(values):
        parts = np.array_split(values, 4)
        futures = client().scatter(parts, hash=False)
        return da.concatenate(
            [da.from_delayed(f, p.shape, p.dtype) for f, p in zip(futures, parts, strict=True)]
        )

    return spread(X), spread(y)


def dask_ml(X, y, tol, solver):
    from dask_ml.linear_model import LogisticRegression

    options = {"solver_kwargs": {"abstol": tol / 100, "reltol": tol}} if solver == "admm" else {}
    return LogisticRegression(solver=solver, tol=tol, max_iter=1000, **options).fit(
        *placed(to_cluster, X, y)
    )


def ours(move, X, y, **settings):
    return l2.ours(*placed(move, X, y), **settings)


def to_gpu(X, y):
    import torch

    return torch.as_tensor(X, device="cuda"), torch.as_tensor(y, device="cuda")


def _on_host(coef, intercept):
    return SimpleNamespace(
        coef_=coef.detach().cpu().numpy(), intercept_=intercept.detach().cpu().numpy()
    )


def scikit_learn_on_gpu(X, y, tol):
    import sklearn

    with sklearn.config_context(array_api_dispatch=True):
        model = l2.scikit_learn(*placed(to_gpu, X, y), tol, C=1.0, solver="lbfgs")
    return _on_host(model.coef_, model.intercept_)


def pytorch(X, y, tol):
    import torch
    from torch.nn import functional

    (X, y), outputs = placed(to_gpu, X, y), int(y.max()) + 1 if y.max() > 1 else 1
    layer = torch.nn.Linear(X.shape[1], outputs, device=X.device, dtype=X.dtype)
    optimiser = torch.optim.LBFGS(
        layer.parameters(), 1, l2.PATIENCE, None, tol, 0, line_search_fn="strong_wolfe"
    )

    def cost():
        optimiser.zero_grad()
        z = layer(X)
        loss = (
            functional.cross_entropy(z, y)
            if outputs > 1
            else functional.binary_cross_entropy_with_logits(z[:, 0], y.to(z.dtype))
        )
        loss = loss + layer.weight.square().sum() / (2 * len(y))
        loss.backward()
        return loss

    optimiser.step(cost)
    return _on_host(layer.weight, layer.bias)


def ten_classes():
    X, _ = datasets.correlated_signal(1_000_000, 784)
    rng = np.random.default_rng(2)
    return X, (X @ rng.normal(size=(784, 10)) / 14 + rng.gumbel(size=(len(X), 10))).argmax(axis=1)


OBJECTIVE = partial(l2.objective, C=1.0)
ON_GPU = {"scikit-learn": scikit_learn_on_gpu, "pytorch": pytorch}

RACES = {
    "dask": Race(
        "Dask, two workers, 1M × 50",
        8,
        partial(datasets.correlated, 1_000_000, 50),
        partial(ours, to_cluster),
        {
            f"dask-ml {solver}": partial(dask_ml, solver=solver)
            for solver in ("newton", "lbfgs", "admm")
        },
        OBJECTIVE,
    )
}
GPU_RACES = {
    "gpu-tall": Race(
        "GPU, 10M × 100",
        5,
        partial(datasets.correlated, 10_000_000, 100),
        partial(ours, to_gpu),
        ON_GPU,
        OBJECTIVE,
    ),
    "gpu-ten": Race(
        "GPU, ten classes, 1M × 784", 5, ten_classes, partial(ours, to_gpu), ON_GPU, OBJECTIVE
    ),
}
