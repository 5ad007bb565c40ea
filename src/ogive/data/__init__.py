"""Blocks say how rows are stored. Sources say where they live."""
