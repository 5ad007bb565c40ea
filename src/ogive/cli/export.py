"""`ogive export`."""

import sys
from argparse import Namespace

from ogive.data.output import replacing
from ogive.errors import InputError
from ogive.job.inputs import check_outputs
from ogive.model.file import load


def run(arguments: Namespace) -> None:
    check_outputs([arguments.out], [arguments.model])
    keep = tuple(name for names in arguments.keep for name in names.split(","))
    of_sql = {"dialect": arguments.dialect, "table": arguments.table, "keep": keep or None}
    given = {name: value for name, value in of_sql.items() if value is not None}
    if given and arguments.to == "onnx":
        raise InputError(f"--{next(iter(given))} cannot be used with --to onnx. Leave it out.")
    model = load(arguments.model)
    if arguments.to == "sql":
        content = (model.to_sql(**given) + "\n").encode()
    elif arguments.out is None and sys.stdout.isatty():
        raise InputError("ONNX is not text. Name a file with --out.")
    else:
        content = model.to_onnx().SerializeToString()
    if arguments.out is None:
        sys.stdout.buffer.write(content)
        return
    with replacing(arguments.out) as file:
        file.write(content)
