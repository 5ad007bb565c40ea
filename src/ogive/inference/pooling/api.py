"""`ogive.pool`."""

import warnings
from typing import Any

from ogive.data.threads import computing
from ogive.errors import DataWarning
from ogive.inference.pooling.copies import cautions_about, checked_copies
from ogive.inference.pooling.result import PooledRegression


def pool(fits: Any) -> PooledRegression:
    """Combine the fits to imputed copies of one data set by Rubin's rules, as R's mice does.

    An estimate is the mean of the copies'. Its variance is the mean of theirs, plus (1 + 1/m)
    times the variance between the m copies [1]_. Tests and intervals use the t distribution, with
    degrees of freedom for each estimate that allow for a small sample [2]_.

    Parameters
    ----------
    fits : iterable of Regression
        Two or more results of `ogive.logistic`, `ogive.linear` or `ogive.ordinal`, with the same
        formula and options. Results of `ogive.fit` with ``lambda_=0`` will do too.

    Returns
    -------
    PooledRegression
        It has `table`, `summary`, `drop1`, `test`, `margins`, `predict` and `plot`, and goes into
        `ogive.table`.

    Raises
    ------
    InputError
        If the fits differ in their outcome, terms, reference levels, knots or options, or some
        dropped more rows for missing values than others.

    Warns
    -----
    DataWarning
        If every copy gave the same estimates, or they differ in their number of observations.

    References
    ----------
    .. [1] Rubin, D. B. (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.
    .. [2] Barnard, J. and Rubin, D. B. (1999). Small-sample degrees of freedom with multiple
       imputation. Biometrika 86, 948-955.

    Examples
    --------
    >>> copies = [pd.DataFrame({"x": [1, 2, x, 4, 5], "y": [2, 3, 5, 6, 9]}) for x in (2.5, 3, 4)]
    >>> pooled = ogive.pool(ogive.linear("y ~ x", d) for d in copies)
    >>> pooled.table()[["term", "estimate"]].round(2)
            term  estimate
    0  intercept      0.01
    1          x      1.65
    """
    copies = checked_copies(fits)
    with computing():
        pooled = PooledRegression(copies)
    for message in cautions_about(copies):
        pooled.estimates.notes.insert(0, message)
        warnings.warn(message, DataWarning, stacklevel=2)
    return pooled
