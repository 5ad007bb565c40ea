"""What a reader must be told beneath a table."""

from collections.abc import Callable, Iterable, Mapping

from ogive.features.terms import Term, inputs_of, variables_of
from ogive.inference import ratios
from ogive.inference.pooling.fitted import smooth_tests
from ogive.inference.regression import Regression
from ogive.inference.remarks import imputed_note
from ogive.inference.summary import title_of
from ogive.publication.blocks import Choices
from ogive.publication.counts import copies_of
from ogive.publication.panels import Panel

CONDITIONAL = "†"  # marks an effect that holds only where the variables it interacts with are held
_ERRORS = {
    "classical": "",
    "cluster": "Standard errors allow for clustering.",
    "survey": "Standard errors follow the survey's design.",
}


def abbreviation(fit: Regression) -> str:
    ratio = fit.model.family.ratio
    return "".join(word[0] for word in ratio.split()).upper() if ratio else "Coefficient"


def notes_of(
    panels: list[Panel], choices: Choices, labels: Mapping[str, str], p_values: str | None
) -> list[str]:
    models = [own for own in panels if not own.is_univariable]

    def said(sentences: Callable[[Panel], Iterable[str]], prefix: str = "") -> list[str]:
        """Each sentence once, with the models that it is about unless it is about them all."""
        about: dict[str, list[str]] = {}
        for panel in models:
            for sentence in dict.fromkeys(filter(None, sentences(panel))):
                about.setdefault(sentence, []).append(panel.name)
        by_models: dict[str, list[str]] = {}
        for sentence, names in about.items():
            whose = f"{', '.join(names)}: " * (len(names) < len(models))
            by_models.setdefault(whose, []).append(sentence)
        return [prefix + whose + " ".join(own) for whose, own in sorted(by_models.items())]

    notes = said(lambda own: [*_model(own, labels), *_inference(own, choices, p_values)])
    notes += said(lambda own: _conditions(own, labels), f"{CONDITIONAL} ")
    if crude := [own for own in panels if own.is_univariable]:
        kept = dict.fromkeys(word for own in crude for word in _kept(own.fit))
        also = f", with the model's {' and '.join(kept)}" * bool(kept)
        notes.append(f"Univariable: each variable alone, on the same rows{also}.")
    for panel in crude:
        notes += [
            f"There is no univariable estimate for {labels.get(name, name)}. {reason}"
            for name, reason in panel.failures.items()
        ]
    meanings = {abbreviation(own.fit): own.fit.model.family.ratio for own in models}
    spelled = [f"{short}, {long}" for short, long in meanings.items() if long]
    return [*dict.fromkeys(notes), "; ".join(["CI, confidence interval", *spelled]) + "."]


def _kept(fit: Regression) -> list[str]:
    formula = fit.request.formula
    has_groups = formula and (formula.random or formula.absorbed or formula.strata)
    return ["groups"] * bool(has_groups) + ["offset"] * bool(fit.estimates.offset)


def _model(panel: Panel, labels: Mapping[str, str]) -> Iterable[str]:
    fit, model = panel.fit, panel.fit.model
    family, target = model.family, model.target or "y"
    title = title_of(model)
    for lead in (" that ", " of ", " in "):
        if target in labels and f"{lead}{target}" in title:
            before, _, after = title.partition(f"{lead}{target}")
            title = f"{before}{lead}{labels[target]}{after}"
            break
    yield title + (", by Firth's method." if fit.request.firth else ".")
    if family.is_ordered:
        effect = "A ratio above 1" if family.ratio else "A positive coefficient"
        yield f"{effect} favours higher levels."
    if family.has_classes and not family.ratio:
        yield f"Coefficients are on the {family.scale.removesuffix(' scale')} scale."
    if fit.warning is not None:
        yield "The fit did not converge."
    for absorbed, kind in ((False, "Random"), (True, "Fixed")):
        if names := [own.name for own in model.schema.groups if own.absorbed == absorbed]:
            yield f"{kind} effects for {', '.join(labels.get(own, own) for own in names)}."
    if (formula := fit.request.formula) and formula.strata:
        yield f"Matched on {', '.join(labels.get(own, own) for own in formula.strata)}."
    if fit.estimates.offset:
        yield f"Offset: {fit.estimates.offset}."
    shown = {name for block in panel.blocks.values() for name in block.terms}
    hidden = (own for own, _ in fit.estimates.model.schema.spans if own.name not in shown)
    names = [_hidden_name(own, labels) for own in hidden]
    if names:
        yield f"Also adjusted for {', '.join(dict.fromkeys(names))}."
    if fit.n_dropped:
        yield f"{fit.n_dropped:,} of {fit.fitted.problem.dataset.n_given:,} rows were left out."
    if imputed_note(fit.fitted.problem):
        yield "Missing numbers were filled in with their means, so the intervals are too narrow."
    yield from ratios.coding_notes(fit.estimates.model.schema)
    blocks = panel.blocks.values()
    if curves := [labels.get(own.variables[0], own.variables[0]) for own in blocks if own.is_curve]:
        yield f"The rows of {', '.join(curves)} compare single values, and not bands."
    if family.ratio and any(own.entries for own in blocks if _is_product(fit, own.variables)):
        yield f"An interaction's rows are ratios of {family.ratio}s."


def _hidden_name(term: Term, labels: Mapping[str, str]) -> str:
    """By its columns, and an interaction as its row would have it."""
    inputs = inputs_of(term)
    if len(inputs) not in (1, len(variables_of(term))):
        return labels.get(term.name, term.name)
    return " × ".join(labels.get(own, own) for own in inputs)


def _is_product(fit: Regression, variables: tuple[str, ...]) -> bool:
    """Whether it is an interaction whose variables all have terms of their own."""
    names = {term.name for term, _ in fit.estimates.model.schema.spans}
    return len(variables) > 1 and names.issuperset(variables)


def _inference(panel: Panel, choices: Choices, p_values: str | None) -> Iterable[str]:
    fit, estimates = panel.fit, panel.fit.estimates
    if (m := len(copies_of(fit))) > 1:
        yield f"Pooled over {m:,} imputed copies by Rubin's rules. Counts are rounded means."
    if fit.request.weight_type == "sampling":
        yield "Estimates are weighted, and counts are not."
    yield _ERRORS.get(estimates.cov, f"Standard errors are robust ({estimates.cov}).")
    test = "t and F tests" if fit.fitted.has_f_test else "Wald tests"
    if fit.is_profiled(choices.ci):
        curves = any(own.is_curve for own in panel.blocks.values())
        yield "Intervals are from the profile likelihood" + ", but Wald's for curves" * curves + "."
        if p_values == "term" or fit.request.firth:
            test = "penalised " * fit.request.firth + "likelihood ratio tests"
    if p_values:
        whole = " of each whole variable" * (p_values == "term")
        smooth = ", and Wood's test for smooth terms" * bool(smooth_tests(fit.fitted))
        yield f"p-values are from {test}{whole}{smooth}."


def _conditions(panel: Panel, labels: Mapping[str, str]) -> Iterable[str]:
    for block in panel.blocks.values():
        if block.held and block.entries:
            name = " × ".join(labels.get(own, own) for own in block.variables)
            pairs = (own.partition(" = ") for own in block.held)
            held = [_labelled(*own, labels) for own in pairs]
            yield f"The effect of {name} is for {', '.join(held)}."


def _labelled(name: str, equals: str, value: str, labels: Mapping[str, str]) -> str:
    level = value.strip("'")
    return labels.get(name, name) + equals + labels.get(f"{name}[{level}]", level)
