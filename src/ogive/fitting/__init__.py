"""Data and settings in, a Model out."""
