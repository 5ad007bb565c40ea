"""Every race, by the name that selects it on the command line."""

from benchmarks.races import l2, lasso, linear, models, scale, variety

USUAL = l2.RACES | linear.RACES | lasso.RACES | models.RACES | variety.RACES | scale.RACES
RACES = USUAL | scale.GPU_RACES
