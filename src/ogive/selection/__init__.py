"""Choosing a penalty or features, and judging a choice."""
