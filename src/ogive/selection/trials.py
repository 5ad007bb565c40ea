"""Former names, until their callers have moved."""

from ogive.selection.fold_problems import PATH_FITTER as PATH
from ogive.selection.fold_problems import FitterFactory as Method

__all__ = ["PATH", "Method"]
