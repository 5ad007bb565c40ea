"""Losses and penalties, and the passes over a source that evaluate them."""
