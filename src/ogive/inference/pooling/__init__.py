"""Fits to imputed copies of one data set, combined by Rubin's rules."""
