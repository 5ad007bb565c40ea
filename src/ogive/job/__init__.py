"""The default job, from a raw table to a judged model, and the scoring of raw tables with it."""
