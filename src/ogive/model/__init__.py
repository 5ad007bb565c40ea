"""The fitted model: coefficients and a schema, with no training rows."""
