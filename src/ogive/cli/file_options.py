"""The options that say how a file is to be read."""

import argparse


def add_file_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group(
        "reading the file (needed only where it is ambiguous)"
    ).add_argument
    add("--separator", metavar="CHARACTER", help="between a row's values, or 'tab'")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row has names")
    add("--header-rows", type=int, metavar="N", help="if rows such as units follow the names")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--dates", choices=["dmy", "mdy"], help="whether the day or the month comes first")
    add("--last-year", type=int, metavar="YEAR", help="the latest that a two-digit year can be")
    add("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    add(
        "--missing",
        action="append",
        default=[],
        metavar="WORD",
        help="another spelling of a missing value",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    if command.prog.endswith(" fit"):  # a model knows which of its columns are numbers
        add(
            "--numeric",
            action="append",
            default=[],
            metavar="COLUMNS",
            help="read these as amounts, even if they have leading zeros or value labels",
        )
