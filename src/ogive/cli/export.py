"""`ogive export`."""

import sys
from argparse import Namespace

from ogive.cli.inputs import check_outputs
from ogive.data.output import replacing
from ogive.errors import InputError
from ogive.model.file import load


def run(options: Namespace) -> None:
    check_outputs([options.out], [options.model])
    model = load(options.model)
    if options.to == "sql":
        keep = tuple(name for names in options.keep for name in names.split(","))
        content = (model.to_sql(options.dialect, options.table, keep) + "\n").encode()
    elif options.out is None and sys.stdout.isatty():
        raise InputError("ONNX is not text. Name a file with --out.")
    else:
        content = model.to_onnx().SerializeToString()
    if options.out is None:
        sys.stdout.buffer.write(content)
        return
    with replacing(options.out) as file:
        file.write(content)
