"""`Model.drift` and `ogive drift`: count new rows in the bins of the old, a part at a time."""
