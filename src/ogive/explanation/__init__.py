"""A model taken apart, as prediction in Python and the SQL export both need it."""
