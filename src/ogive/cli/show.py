"""`ogive show`."""

from argparse import Namespace

from ogive.cli.printing import as_json, model_as_json
from ogive.errors import printable
from ogive.inference.formatting import aligned, for_console, shown
from ogive.inference.summary import summarise_model, title_of
from ogive.model.file import load
from ogive.selection.quality import quality_columns


def run(arguments: Namespace) -> None:
    model = load(arguments.model)
    if arguments.json:
        print(as_json(model_as_json(model)))
        return
    about = dict(model.about)
    if not about.get("lambda"):  # so there is no penalty to mix
        about.pop("l1_ratio", None)
    if len(model.classes) == 2 and not model.family.is_ordered:
        about["threshold"] = model.threshold
    facts = [
        f"{name}: {shown(value)}" for name, value in about.items() if type(value) in (int, float)
    ]
    heading = [printable(title_of(model)), printable("; ".join(facts))]
    if model.layers:
        units = ", ".join(str(weights.shape[1]) for weights, _ in model.layers)
        heading.append(f"Hidden units: {units}. The first layer's weights follow.")
    blocks = [heading, *summarise_model(model, whole=True).blocks()]
    if about.get("quality"):
        by = f" ({printable(str(about['held_out_by']))})" if about.get("held_out_by") else ""
        blocks.append([f"On held-out rows{by}", *aligned(quality_columns(about["quality"]))])
    print(for_console(blocks))
