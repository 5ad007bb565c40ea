"""Every race, by the name that selects it on the command line."""

from benchmarks.races import l2

RACES = {**l2.RACES}
