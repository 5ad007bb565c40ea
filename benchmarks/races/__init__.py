"""Every race, by the name that selects it on the command line."""

from benchmarks.races import (
    absorbed,
    classes,
    drawn,
    effects,
    everyday,
    l2,
    lasso,
    linear,
    many,
    mixed,
    models,
    ordered_and_matched,
    scale,
    smooth,
    variety,
)

_OTHERS = linear.RACES | lasso.RACES | models.RACES | scale.RACES
HEADLINE = l2.RACES | {"factors": _OTHERS.pop("factors")}
GROUPS = {
    "L2 and factor fits": HEADLINE,
    "Other models and jobs": _OTHERS,
    "Other layouts and shapes": variety.RACES,
    "Many classes": classes.RACES,
    "Small and middle-sized jobs": everyday.RACES,
    "Smooth, grouped, matched and ordered models": (
        smooth.RACES | mixed.RACES | ordered_and_matched.RACES | absorbed.RACES
    ),
    "Effects, and many fits in one call": effects.RACES | many.RACES,
}
USUAL = {name: race for group in GROUPS.values() for name, race in group.items()}
GROUPS["On a GPU"] = scale.GPU_RACES
RACES = USUAL | scale.GPU_RACES
DRAWN = "shape-"  # and a seed


def find(name):
    return drawn.race(int(name.removeprefix(DRAWN))) if name.startswith(DRAWN) else RACES[name]
