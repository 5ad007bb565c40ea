"""Additive models: a curve for each column, and tables for the pairs that interact."""
