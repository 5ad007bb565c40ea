"""Races between ogive and its peers. Run `python -m benchmarks --help` from the repository root."""
