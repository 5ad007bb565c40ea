"""What a model knows about its input columns."""

from dataclasses import dataclass
from typing import Any

from ogive.data.arrays import as_matrix
from ogive.errors import InputError, listed


@dataclass(frozen=True)
class Schema:
    n_inputs: int
    input_names: tuple[str, ...] | None = None

    @property
    def names(self) -> list[str]:
        """A name for each coefficient."""
        return list(self.input_names or (f"x{j}" for j in range(self.n_inputs)))

    def transform(self, data: Any, owner: str = "the model") -> Any:
        if self.input_names and (names := _names(data)) and names != self.input_names:
            if absent := [name for name in self.input_names if name not in names]:
                raise InputError(f"X lacks the columns {listed(absent)}, which the fit used.")
            data = data[list(self.input_names)]
        matrix = as_matrix(data)
        if matrix.shape[1] != self.n_inputs:
            raise InputError(
                f"X has {matrix.shape[1]} features, but {owner} is expecting {self.n_inputs} "
                "features as input. Pass the columns that it was fitted on."
            )
        return matrix


def learn_schema(data: Any) -> tuple[Schema, Any]:
    matrix = as_matrix(data)
    return Schema(matrix.shape[1], _names(data)), matrix


def _names(data: Any) -> tuple[str, ...] | None:
    names = tuple(getattr(data, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None
