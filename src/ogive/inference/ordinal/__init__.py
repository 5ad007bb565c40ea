"""Regression for ordered levels, by a cumulative link."""
