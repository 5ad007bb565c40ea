"""R's model formulas. They become the same terms as any other table's, and never run as code.

`syntax` reads the text, `calls` matches its names and arguments, and `algebra` expands its terms.
That gives a `Formula`, in which `specials` has read any smooths and groups. With the training
rows, `scope` works out each variable's value, and `coding` turns the values into a schema.
"""

from ogive.features.formula.parsed import SPECIAL_KINDS, Formula

__all__ = ["SPECIAL_KINDS", "Formula"]
