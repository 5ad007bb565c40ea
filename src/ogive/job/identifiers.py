"""Tell a column that says whose row it is from a factor that has many levels.

Both are codes that repeat. But new rows come from new customers, and from the same postcodes, and
only the column's name or the look of its values can say which of the two it is.
"""

import re
from collections.abc import Sequence

_PEOPLE = (
    "client|customer|cust|member|participant|patient|person|respondent|subject|subj|user|borrower|"
    "obligor|counterparty|cpty|debtor|lessee|mortgagor|cardholder|policyholder|taxpayer"
)
# Numbers under one of these names may be counts, and anything under one of the last may be a kind.
_IN_TEXT = (
    f"{_PEOPLE}|account|acct|applicant|claimant|donor|driver|employee|guest|household|"
    "individual|passenger|player|student|subscriber|visitor|accountholder|beneficiary|buyer|"
    "candidate|company|consumer|employer|enrollee|firm|issuer|learner|owner|payer|pupil|reviewer|"
    "seller|shopper|speaker|tenant|voter|worker"
)
_WITH_ID = (
    f"{_IN_TEXT}|agreement|animal|card|case|child|contract|device|entity|facility|family|hh|"
    "insured|loan|mortgage|order|party|pat|policy|session"
)
# These match a whole name, in lower case and without its separators.
_OF_A_UNIT = re.compile(
    rf"({_WITH_ID})(u?id|no|nr|num|nbr|number|key|ref|hash)|id({_WITH_ID})|({_IN_TEXT})code|"
    rf"{_PEOPLE}|[pgu]?u?id|identifier|usubjid|mrn|ssn|iban|lei|duns|gvkey|permno"
)
_OF_A_UNIT_AS_TEXT = re.compile(rf"({_IN_TEXT})(name|email)?|email(address)?|fullname")
_OF_A_FACTOR = re.compile(
    r"(zip|zipcode|post|postal|postcode|fips|tract|area|city|town|county|district|region|state|"
    r"country|location|site|branch|store|shop|merchant|vendor|supplier|product|item|article|sku|"
    r"upc|brand|make|model|category|cat|class|type|kind|level|segment|sector|industry|occupation|"
    r"job|department|channel|campaign|diagnosis|icd|drug|station|route|airport)\d*"
)
_ID_WORDS = {"id", "uuid", "guid"}
_ROW_WORDS = {"key", "index", "idx", "row", "rownames", "unnamed"}
_RANDOM_CODE = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{8,}|\S+@\S+\.\S+", re.IGNORECASE)
_SERIAL = re.compile(r"(\D+)\d{3,}")

MANY_LEVELS, FEW_ROWS = 50, 50  # in a column, and for each level


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^ID)(?=[A-Za-z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


def is_named_like_one(name: str) -> bool:
    """Enough to set aside a column of whole numbers that are all different."""
    return names_a_unit(name) or bool({*_words(name)} & (_ID_WORDS | _ROW_WORDS))


def names_a_unit(name: str) -> bool:
    return bool(_OF_A_UNIT.fullmatch("".join(_words(name))))


def names_a_factor(name: str) -> bool:
    return any(map(_OF_A_FACTOR.fullmatch, _words(name)))


def is_repeating_one(name: str, n_levels: int, n_rows: int, texts: Sequence[str]) -> bool:
    """`texts` has some of the values, unless they are whole numbers."""
    rows_each, words = n_rows / n_levels, _words(name)
    if names_a_unit(name) or (texts and _OF_A_UNIT_AS_TEXT.fullmatch("".join(words))):
        return n_levels >= 30 or (n_levels >= 10 and rows_each <= 100)
    if names_a_factor(name) or n_levels < 20:
        return False
    if _ID_WORDS & {*words}:
        return rows_each <= FEW_ROWS
    if not texts or n_levels < MANY_LEVELS:
        return False
    if sum(bool(_RANDOM_CODE.fullmatch(text)) for text in texts) >= 0.9 * len(texts):
        return rows_each <= FEW_ROWS
    prefixes = {match and match[1] for match in map(_SERIAL.fullmatch, texts)}
    return rows_each <= 10 and len(prefixes) == 1 and None not in prefixes
