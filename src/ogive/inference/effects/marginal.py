"""Effects that are averaged over a fit's rows, with standard errors by the delta method."""

from itertools import product

import numpy as np

from ogive.inference.effects.averages import Changes, Quantity, totals
from ogive.inference.effects.comparisons import OVERALL, Effect
from ogive.inference.effects.question import Question
from ogive.inference.effects.scales import Estimated, Scale
from ogive.inference.effects.subgroups import Subgroups
from ogive.inference.fitted import Fitted
from ogive.inference.responses import Total

NOT_ESTIMABLE = "not estimable: an empty cell or aliased column"
NO_ERROR = "the data gives no standard error"


def marginal_effects(fitted: Fitted, question: Question, subgroups: Subgroups) -> Estimated:
    cells = list(product(question.scenarios, question.effects))
    needs = [_quantities(*cell) for cell in cells]
    place = {own: j for j, own in enumerate(dict.fromkeys(q for some in needs for q in some))}
    groups = totals(fitted, list(place), subgroups).in_order()
    outcomes = None if fitted.outcome_labels is None else list(map(str, fitted.outcome_labels))
    shape = len(outcomes or [0]), len(groups), len(cells)
    values, errors = np.full((2, *shape), np.nan)
    df, notes = np.full(shape, fitted.estimates.df), np.empty(shape, object)
    for j, (scenario, effect) in enumerate(cells):
        notes[..., j] = note = question.note(effect, scenario)
        for k, (_, sums) in enumerate(groups if needs[j] else ()):
            parts = [sums[place[own]] for own in needs[j]]
            total = _on_scale(question.scale, parts)
            if reason := _fault(fitted, effect, parts, total):
                notes[:, k, j] = reason
            elif len(parts) == 2 and parts[0] is parts[1]:  # the reference itself
                values[:, k, j] = errors[:, k, j] = 0
            else:
                roots = fitted.roots(total)
                values[:, k, j], errors[:, k, j] = total.value, np.linalg.norm(roots, axis=1)
                df[:, k, j] = fitted.df_of(roots)
                if np.isnan(errors[:, k, j]).any():
                    notes[:, k, j] = f"{note}; {NO_ERROR}".removeprefix("; ")
    labels = [group.values for group, _ in groups]
    return Estimated(
        outcomes, labels, values.ravel(), errors.ravel(), df.ravel(), notes.ravel().tolist()
    )


def _quantities(scenario: Changes, effect: Effect) -> list[Quantity]:
    if effect.is_slope:
        return [Quantity(scenario, effect.column)]
    if effect is OVERALL:
        return [Quantity(scenario)]
    return [Quantity((*scenario, (effect.column, arm.value))) for arm in effect.arms]


def _on_scale(scale: Scale, parts: list[Total]) -> Total:
    """The link of the first part's mean, less that of any second."""
    first, *second = (
        mean.mapped(sign * scale.link(mean.value), sign * scale.slope(mean.value))
        for sign, mean in zip((1, -1), map(Total.mean, parts), strict=False)
    )
    return sum(second, first)


def _fault(fitted: Fitted, effect: Effect, parts: list[Total], total: Total) -> str | None:
    if reason := fitted.without_margins.get(effect.column):
        return reason
    if not parts[0].weight:
        return "undefined, since it is missing in all these rows"
    if total.jumps:
        return "no derivative, since some rows sit on a jump"
    if not all(np.isfinite(own.gradient).all() for own in parts):
        if effect.is_slope:
            return "undefined, since it is infinite in some rows"
        return "undefined, since the change leaves some rows with no value for a term"
    if not fitted.is_estimable(total):
        return NOT_ESTIMABLE
    if not np.isfinite(total.value).all():
        has_classes = fitted.model.family.has_classes
        return f"undefined, since a {'risk is 0 or 1' if has_classes else 'mean is not above 0'}"
    return None
