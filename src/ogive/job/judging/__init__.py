"""`ogive.evaluate`: from a model and labelled rows to its measures, tables and page."""
