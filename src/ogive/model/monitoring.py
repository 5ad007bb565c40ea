"""The methods by which a `Model` watches new data. Each imports its work when it is called."""

from dataclasses import replace
from typing import Any, Self

from ogive.parameters import Parameters


class Monitoring(Parameters):
    __slots__ = ()

    def drift(
        self,
        data: Any,
        *,
        by: Any = None,
        period: str | None = None,
        reference: Any = None,
        weights: Any = None,
    ) -> Any:
        """The population stability index of each column and of the score.

        It is Σ (new − old)·ln(new / old) over the shares of rows in the reference's deciles or
        levels, with a bin for missing values and one for unseen levels. Under 0.1 is commonly
        read as stable, and over 0.25 as a major shift. It needs no outcome.

        Parameters
        ----------
        data : data frame, array, sparse matrix, scan, Dask collection or path
            New rows. Files and Dask data are read a part at a time, in constant memory.
        by : str or array-like, optional
            A column, or a label for each row in memory. Each period or group is also compared.
        period : {"day", "week", "month", "quarter", "year"}, optional
            How the dates in `by` are grouped. The default is by month.
        reference : data of any of those kinds, optional
            The rows to compare with, in place of the training rows.
        weights : str or array-like, optional
            A column, or a weight for each row in memory. A column also weights `reference`.

        Returns
        -------
        Drift
            It prints its table, gives each index by name, and has `table`, `bins` and `above`.

        Raises
        ------
        InputError
            If the model has no `reference` and none is given, or a column is absent or of
            another type. Missing values and unseen levels are counted, and never stop it.

        Examples
        --------
        >>> old = pd.DataFrame({"age": np.arange(200) % 50, "sold": np.arange(200) % 3 == 0})
        >>> model = ogive.fit(old, "sold", lambda_=1).model
        >>> model.drift(old)["age"], model.drift(old.assign(age=old.age + 9))["age"] > 0.25
        (0.0, True)
        """
        from ogive.job.drift.comparing import drift

        return drift(self, data, by, period, reference, weights)

    def with_reference(self, data: Any, weights: Any = None) -> Self:
        """The same model, with histograms of these rows for `drift` to compare with.

        Parameters
        ----------
        data : data frame, array, sparse matrix, scan, Dask collection or path
            Usually the training rows. Every row is counted, and none is kept.
        weights : str or array-like, optional
            A column, or a weight for each row in memory.

        Returns
        -------
        Model
            Its predictions are unchanged, and its file has the histograms.

        Raises
        ------
        InputError
            If there are fewer than 30 rows, or a column is absent or of another type.

        Examples
        --------
        >>> X, y = np.arange(100.0)[:, None], np.arange(100) % 2
        >>> ogive.LogisticRegression().fit(X, y).model_.with_reference(X).drift(X)["x0"]
        0.0
        """
        from ogive.job.drift.comparing import reference_of
        from ogive.job.drift.parts import Parts

        return replace(self, reference=reference_of(Parts(self, data, weights=weights)))
