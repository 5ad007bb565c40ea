"""A penalised fit's largest effects, as text."""

from ogive.inference.summary import aligned
from ogive.selection.assessment import Assessment
from ogive.selection.effects import largest_effects

_SHOWN = 25  # coefficients


def effect_lines(found: Assessment) -> list[str]:
    if not (effects := largest_effects(found, _SHOWN)):
        return []
    lines = aligned(effects)
    lines.append("An estimate is for one unit. The rest are for a standard deviation, or a level.")
    if (size := found.model.coef.size) > _SHOWN:
        lines.append(f"The {_SHOWN} largest of {size:,}. `ogive show` prints them all.")
    return lines
