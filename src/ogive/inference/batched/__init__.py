"""Many fits in one call: for each group, each resample or each term.

`newton` solves a stack of small plain models at once. What it cannot take, or has any doubt of,
goes to `each`, which fits one at a time and gives the reason for a failure.
"""
