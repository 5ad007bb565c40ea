"""What a summary says of an offset."""

from ogive.fitting.problem import Problem


def _in_formula(problem: Problem) -> list[str]:
    formula = problem.settings.encoding.formula
    return [node.text for node in formula.offsets] if formula else []


def describe_offset(problem: Problem, column: str | None) -> str:
    """Empty if there is none. `column` is the name that offset= had, if it had one."""
    given = [column or "the values of offset="] * (problem.sample.offset is not None)
    return " + ".join(_in_formula(problem) + given)


def offset_notes(problem: Problem) -> list[str]:
    notes = []
    if terms := _in_formula(problem):
        notes.append(
            f"The formula's offset, {' + '.join(terms)}, has its coefficient fixed at 1. The model "
            "and its exports include it."
        )
    if problem.sample.offset is not None:
        notes.append(
            "What was given as offset= has its coefficient fixed at 1. The model (fit.model, or an "
            "estimator's model_) and its exports do not include it. They do include an offset(...) "
            "in the formula."
        )
    return notes
