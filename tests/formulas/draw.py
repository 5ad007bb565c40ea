"""Draw formulas at random, and record what R makes of them: draw.py SEED COUNT OUTPUT.json

drawn.json came from `python draw.py 1 400 drawn.json`, and chosen.json from
`python draw.py 0 0 chosen.json`, with R 4.5, rms and jsonlite.
"""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

# Each <name> is replaced by one of that name's choices, until none is left.
GRAMMAR = {
    "column": ["a", "b", "x", "unit.price", "`net weight`"],
    "number": [
        *["<column>"] * 24,
        "k",
        "(<number> - <number>)^2",
        "-<column>^2",
        "2^-<column>",
        "<number> * <number>",
        "<number> / (<column> + 1)",
        "<number> - <number> + 0.5",
        "<column>^(1/3)",
        "<column> %% 0.7",
        "<column> %% .1",
        "-<column> %/% 0.4 * 2",
        "<column> * <test>",
        "<column> * (<test>)",
        "<call>",
        "<call>",
    ],
    "call": [
        "log(<column>)",
        "log(base = 3, <column>)",
        "log(<column>, b = 2)",
        "log10(<column>)",
        "log1p(<column>)",
        "exp(-<column>)",
        "sqrt(abs(<number>))",
        "tanh(<column> - 2)",
        "asinh(<column> - 2)",
        "plogis(<number>)",
        "qlogis(<column> / 4)",
        "pmin(<number>, 2)",
        "pmax(<number>, <column>, 1.5)",
        "ifelse(<test>, <number>, 0)",
        "ifelse(no = 1, yes = <number>, <test>)",
        "as.numeric(<test>)",
        "as.integer(<column> * 3 - 6)",
        "as.numeric(factor(g, levels = c('low', 'mid', 'high')))",
        "as.integer(cut(<column>, 4))",
        "cut(<column>, 0:4, labels = FALSE)",
        "round(<column>)",
        "round(<column>, 2)",
        "round(digits = 1, <column>)",
        "sign(<column> - 2)",
        "ceiling(<column>)",
        "floor(2 * <column>)",
        "scale(<column>)",
        "scale(log(<column>), scale = FALSE)",
        "scale(<column>, center = FALSE)",
        "scale(<column>, 2, 0.5)",
    ],
    "test": [
        *["<column> > 2", "<column> <= <column> + 0.3", "flag", "!flag", "k != 2", "k %in% 2:3"],
        *["g == 'mid'", '"n" != h', "h %in% c('n', 's')", "!h %in% 'e'", "flag == T"],
        *["<test> & <test>", "<test> | <test>", "!(<test>)", "xor(<test>, <test>)"],
        "ordered(g, c('low', 'mid', 'high')) >= 'mid'",
    ],
    "factor": [
        *["g", "h", "flag", "factor(k)"] * 5,
        "as.factor(k)",
        "factor(k, levels = c(3, 1, 2))",
        "factor(k, labels = c('one', 'more', 'more'))",
        "factor(g, c('low', 'none', 'mid', 'high'), c('L', 'N', 'M', 'H'))",
        "factor(<test>)",
        "factor(round(<column>))",
        "ordered(k)",
        "factor(h, ordered = TRUE)",
        "relevel(factor(g), ref = 'mid')",
        "relevel(factor(k), 2)",
        "relevel(cut(<column>, c(0, 1.5, 2.5, 9)), '(1.5,2.5]')",
        "C(factor(h), <coding>)",
        "C(factor(h), base = 3)",
        "cut(<column>, c(0, 1.5, 2.5, 9))",
        "cut(<column>, breaks = c(-Inf, 2, Inf), labels = c('lo', 'hi'))",
        "cut(<column>, seq(-2, 6, by = 2), right = FALSE)",
        "cut(k, 1:3, include.lowest = TRUE)",
        "cut(k, c(1, 2, 3), right = F, incl = T)",
        "cut(<column>, 0:4, ordered_result = TRUE)",
        "ifelse(<test>, 'yes', 'no')",
        "ifelse(<column> > 2, g, 'other')",
        "interaction(g, flag)",
        "interaction(k, <column> > 2)",
        "I(<test>)",
        "(<column> > 2)",
    ],
    "coding": ["sum", "contr.sum", "helmert", "contr.poly", "contr.SAS", "contr.sum(4)"],
    "basis": [
        "poly(<column>, 2)",
        "poly(log(<column>), degree = 4)",
        "poly(<column>, 3, raw = TRUE)",
        "poly(a, b, degree = 2)",
        "bs(<column>, df = 5)",
        "bs(<column>, degree = 1, knots = c(1.5, 2.5))",
        "bs(<column>, 4, degree = 2)",
        "bs(<column>)",
        "ns(<column>, 3)",
        "ns(<column>, df = 1)",
        "ns(sqrt(<column>), df = 6)",
        "ns(hits, 4)",
        "ns(<column>, knots = 2, Boundary.knots = c(1, 3))",
        "ns(<column>, 3, B = c(1, 3))",
        "rcs(<column>, 3)",
        "rcs(<column>)",
        "rcs(<column>, c(1, 2, 2.5, 3))",
        "rcs(pmax(<column>, 1.2), 4)",
        "rcs(hits, 4)",
    ],
    "learned": [
        "I(<column> - mean(<column>))",
        "I(<column> / sd(<column>))",
        "I(<column> > median(x))",
        "I(scale(<column>)^2)",
        "pmin(<column>, quantile(a, 0.9))",
        "I(<column> / max(b) + min(x) * var(a) / IQR(b))",
        "cut(<column>, 3)",
        "cut(x, quantile(x), include.lowest = TRUE)",
        "cut(a, c(-Inf, quantile(a, 1:2 / 3), Inf))",
        "ns(x, knots = quantile(x, c(0.3, 0.6)))",
    ],
    "variable": [
        *["<column>", "<factor>"] * 6,
        *["<call>", "I(<number>)", "<basis>"] * 3,
        "<learned>",
    ],
    "terms": [
        *["<variable>"] * 8,
        "<variable>:<variable>",
        "<variable> * <variable>",
        "<variable> / <variable>",
        "<variable> %in% <variable>",
        "(<variable> + <variable>):<variable>",
        "(<variable> + <variable>) / <variable>",
        "<variable> / (<variable> + <variable>)",
        "(<variable> + <variable> + <variable>)^2",
        "<variable> * g - g",
        "<plain>:<plain>:<plain>",
        "<plain> * <plain> * <plain> - <plain>:<plain>",
        "(<plain> + <plain> + <plain> + <plain>)^3",
        "(<plain> + <plain>) * (<plain> + <plain>) %in% <plain>",
        "<plain> / <plain> / <plain>",
        "<plain>:<plain> + <plain>:<plain>",
    ],
    "plain": ["a", "x", "g", "h", "flag", "factor(k)"],
    "right": [
        *["<terms>", "<terms> + <terms>"] * 5,
        *["<terms> + <terms> + <terms>"] * 2,
        "<terms> + . - hits - misses - k",
        "(. - hits - misses - h - unit.price - `net weight`)^2",
    ],
    "sides": [
        *["<right>"] * 7,
        *["<right> - 1", "0 + <right>", "-1 + <right>", "<right> + 0", "<right> - 1 + 1"],
        "<right> + offset(log(a) / 4)",
        "offset(x / 9) + <right> + offset(-flag / 2)",
    ],
    "few": ["<basis>", "rcs(<tied>, <df>)", "ns(<tied>, <df>)", "bs(<tied>, df = <df>)"],
    "tied": [
        *["<column>", "hits", "round(<column>, 1)", "round(2 * <column>)"],
        *["pmax(<column>, 1)", "pmin(<column>, 3)", "pmin(pmax(<column>, 1.3), 2.8)"],
    ],
    "df": ["3", "4", "5", "7"],
    "gaps": [
        *["<terms>", "ifelse(<test>, <column>, 0)", "I(<test> & <test>)", "I(<test> | <test>)"],
        "ifelse(is.na(a), 0, a) + is.na(a)",
        "ifelse(!is.na(a) & a > 2, 'high', 'low')",
        "ifelse(is.na(g), 'none', g)",
        "ifelse(x > 1, <column>, NA)",
        "I(a %in% c(2.915, 2.924, 1.357, NA))",
        "I(g %in% 'low') * x",
        "is.na(a + b)",
        "addNA(g)",
        "addNA(cut(a, 0:4))",
    ],
    "linear": ["z", "z", "log(z)", "z - a", "z / b", "sqrt(z) * 2", "log(a)", "scale(z)", "flag"],
    "logistic": [
        *["y", "y", "1 - y", "z > 5", "!y", "z > median(z)", "cbind(hits, misses)"],
        *[
            "factor(y, levels = 1:0)",
            "cut(z, c(-Inf, 5, Inf))",
            "relevel(factor(y), '1')",
            "factor(y, labels = c('no', 'yes'))",
            "relevel(factor(y), 2)",
            "as.numeric(factor(flag)) - 1",
            "g == 'mid'",
        ],
    ],
}
LEARNED = r"scale|poly|s\(|mean|sd\(|median|quantile|max\(b|, [34]\)"
# With a count of 0, these are fitted instead.
CHOSEN = {
    "all": [
        *[
            f"cut(day, '{period}')"
            for period in ("year", "quarter", "month", "2 months", "3 weeks")
        ],
        *["cut(day, '2 quarters')", "cut(soon, 'week')", "cut(soon, '4 days')", "cut(soon, 3)"],
        "cut(soon, 'weeks', start.on.monday = FALSE)",
        "cut(soon, as.Date(c('2020-01-01', '2020-03-01', '2020-03-10', '2021-01-01')))",
        "cut(soon + 1, as.Date(c('2020-01-01', '2020-03-01', '2021-01-01')), right = TRUE)",
        "cut(pmin(soon, day), as.Date(c('2019-01-01', '2020-03-01', '2021-01-01')), c('a', 'b'))",
        "cut(as.numeric(soon - as.Date('2020-02-20')), c(-1, 10, 40))",
        *["factor(year(day)) + factor(month(day))", "quarter(day) + as.Date(soon)"],
        *["paste(g, h)", "paste0(k, flag) + a", "paste(a > 2, 'and', g, sep = '_')"],
        "I(paste(g, flag) == 'low TRUE')",
        *["bs(pmax(hits, 5), df = 4)", "bs(pmin(hits, 4), df = 4)", "bs(pmax(a, 2.8), df = 5)"],
        *["bs(pmin(a, 1.2), df = 4, degree = 2)", "bs(pmax(a, 2), df = 5)", "ns(pmax(a, 2), 3)"],
        *["lsp(a, 2)", "lsp(a, c(1.5, 2.5)) * flag", "pol(a) + pol(b, 3)"],
        *["cut2(a, g = 4)", "cut2(hits, g = 5)", "cut2(k, g = 3)", "cut2(a, m = 70)", "cut2(b)"],
        *["cut2(hits, c(3, 5))", "cut2(a, c(0, 2, 9))", "cut2(k, 1:3)", "cut2(misses, g = 20)"],
        *["signif(a, 2)", "signif(1000 * (a - b), 1)", "signif(50 * hits, 1)", "signif(a / 90, 3)"],
        *["asin(sqrt(hits / (hits + misses)))", "acos(a / 4 - 0.5) + atan(20 * (b - 2))"],
        *["sinh(a) + cosh(b) + atanh(x / 4)", "findInterval(hits, c(3, 5, 6))"],
        *["between(hits, 3, 5)", "na_if(k, 2)", "is.element(k, 2:3)"],
    ],
    "gaps": [
        *["factor(g, exclude = NULL) * x", "factor(round(a), exclude = NULL)"],
        *["factor(g, exclude = NA)", "paste(flag, h)", "I(paste(g, a > 2) == 'NA NA')"],
        *["pmax(a, b, na.rm = TRUE)", "pmin(a, 2, na.rm = T)", "pmax(a, b, na.rm = FALSE)"],
        *["log(pmin(a, b, x, na.rm = TRUE))", "coalesce(a, b)", "coalesce(a, b, 0)"],
        *["replace_na(g, 'none')", "between(x, a, 3)"],
    ],
}


def draw(rng, text):
    return re.sub(r"<(\w+)>", lambda match: draw(rng, rng.choice(GRAMMAR[match[1]])), text)


def draw_case(rng):
    model = rng.choice(["linear", "linear", "logistic"])
    rows = rng.choice(["all", "all", "all", "few", "gaps"])
    right = {"all": "<sides>", "few": "<few>", "gaps": "<variable> + <gaps>"}[rows]
    formula = draw(rng, f"<{model}> ~ {right}")
    # R learns from rows that it then drops, and ogive only from those that it fits.
    if rows == "gaps" and re.search(LEARNED, formula):
        return draw_case(rng)
    return {"model": model, "rows": rows, "formula": formula}


def main(seed, count, output):
    rng = random.Random(seed)
    cases = [draw_case(rng) for _ in range(int(count))]
    cases = cases or [
        {"model": "linear", "rows": rows, "formula": f"z ~ {right}"}
        for rows, rights in CHOSEN.items()
        for right in rights
    ]
    script = Path(__file__).with_name("r_answers.R")
    subprocess.run(
        ["Rscript", script, script.with_name("table.csv"), output],
        input=json.dumps(cases),
        text=True,
        check=True,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
