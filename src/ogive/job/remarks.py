"""What a user should know about a fit's quality, beyond its figures."""

from dataclasses import replace

import numpy as np

from ogive.errors import Message, Option, listed
from ogive.job.additive import gain_from_smoothing
from ogive.selection.assessment import Assessment
from ogive.selection.quality import Predictions

_CLEARLY = 1.5  # standard errors, since the folds that give the gain also chose λ


def remarks_on(found: Assessment) -> list[str]:
    remarks = [_class_weights(found)]
    if found.held_out is not None:
        held = found.held_out
        remarks = [_no_gain(found, held), _one_class(found, held), _underfit(found), *remarks]
    return list(filter(None, remarks))


def _no_gain(found: Assessment, held: Predictions) -> str | None:
    """With class weights, it is judged as it was fitted: as if the classes were equally common."""
    if found.problem.targets.factors is not None:
        totals = np.bincount(held.y, held.weight)
        held = replace(held, weight=held.weight / np.maximum(totals, 1e-300)[held.y])
    gains, shares = held.baseline_losses - held.losses, held.weight / held.weight.sum()
    gain, baseline = held.mean(gains), held.mean(held.baseline_losses)
    error = np.sqrt(shares**2 @ np.square(gains - gain))
    if not baseline or gain > max(min(_CLEARLY * error, 0.1 * baseline), 1e-4 * baseline):
        return None
    clearly = "clearly " * bool(gain > 0)
    what = "it" if found.regression is None else "its predictions"  # its tests may still be of use
    return (
        f"On held-out rows the model does not {clearly}beat its baseline, which knows only the "
        f"average of {found.model.target!r}. Do not rely on {what}."
    )


def _one_class(found: Assessment, held: Predictions) -> str | None:
    model, has_labels = found.model, found.problem.dataset.reader.has_labels
    if not has_labels or np.count_nonzero(held.confusion.sum(axis=1)) < 2:
        return None
    predicted = held.confusion.sum(axis=0)
    share, commonest = predicted.max() / predicted.sum(), predicted.argmax()
    others = 1 - held.confusion[commonest].sum() / predicted.sum()
    if 1 - share > 0.02 * others:
        return None
    mend = Message("`balanced=True`" if found.problem.targets.factors is None else "other columns")
    if found.regression is not None and not found.regression.request.is_plain:
        mend = Message("other columns")
    if len(model.classes) == 2 and not model.family.is_ordered:
        mend = Message("`threshold=`, `costs=` or {}", mend)
    return (
        f"The model predicts one class, {listed(model.classes[[commonest]])}, for "
        f"{'nearly ' * bool(share < 1)}every held-out row. Go by its probabilities, or try "
    ) + Message("{}.", mend)


def _underfit(found: Assessment) -> str | None:
    is_held_back = found.underfit is not None and found.underfit.degree == 1  # by its penalty
    if not is_held_back and (gain := gain_from_smoothing(found)):
        return Message(
            "The model underfits: curves and pairs would lower the held-out loss by about {:.0%} "
            "or more. Try `smooth=True`{}.",
            gain,
            Message(", or {}", Option("degree", found.underfit.degree)) if found.underfit else "",
        )
    if found.underfit is None:
        return None
    degree, encoding = found.underfit.degree, found.problem.settings.encoding
    cause = "curves and products of its numbers"
    mend = Message("Try {}", Option("degree", degree))
    if degree == 1:
        cause, mend = "larger coefficients", Message("Lower `lambda_`")
        mend += ", or leave it out" * (not found.model.layers)
    elif encoding.formula is not None:
        mend = Message("Add terms such as bs(x, df=5) or x:z to the formula")
    return (
        f"The model underfits: {cause} would lower the held-out loss by about "
        f"{found.underfit.gain:.0%} or more. " + mend + "."
    )


def _class_weights(found: Assessment) -> str | None:
    factors = found.problem.targets.factors
    if factors is None or factors.max() < 1.1 * factors[factors > 0].min():
        return None
    mend = "add `balanced=False`." if found.model.schema.picture else "leave out `balanced=True`."
    rare = listed(found.model.classes[[factors.argmax()]])
    return (
        "The classes were given equal weight, so the probabilities are those of data in which they "
        f"are equally common, and overstate {rare} in data like this. For probabilities that "
        "follow its shares, " + Message(mend)
    )
