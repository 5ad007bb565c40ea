"""Families: all that differs between one kind of model and another. A new one is listed here."""

from ogive.families.cloglog import Cloglog
from ogive.families.conditional import Conditional
from ogive.families.family import Family
from ogive.families.gaussian import Gaussian
from ogive.families.logit import Logit
from ogive.families.multinomial import Multinomial, OneVsRest
from ogive.families.ordinal import Ordinal
from ogive.families.probit import Probit

GAUSSIAN, LOGIT, MULTINOMIAL = Gaussian(), Logit(), Multinomial()
CONDITIONAL = Conditional()

_BINARY = LOGIT, Probit(), Cloglog()
_OTHERS = GAUSSIAN, MULTINOMIAL, OneVsRest(), CONDITIONAL, *map(Ordinal, _BINARY)

FAMILIES: dict[tuple[str, str], Family] = {
    (family.kind, family.link): family for family in (*_BINARY, *_OTHERS)
}
LINKS = tuple(link for kind, link in FAMILIES if kind == LOGIT.kind)  # of two classes
