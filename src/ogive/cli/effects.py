"""A penalised fit's largest effects, as text."""

from ogive.inference.penalised import effect_summary
from ogive.selection.assessment import Assessment

_SHOWN = 25  # effects


def effect_lines(found: Assessment) -> list[str]:
    summary = effect_summary(found.problem, found.model, _SHOWN)
    blocks = filter(None, summary.blocks() if summary else ())
    return [line for block in blocks for line in ("", *block)][1:]
