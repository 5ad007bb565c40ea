"""The `ogive` command. It translates arguments and holds no numerics."""
