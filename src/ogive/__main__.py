"""`python -m ogive`."""

from ogive.cli.main import script

raise SystemExit(script())
