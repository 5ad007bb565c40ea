"""Standard errors, intervals and tests for unpenalised fits."""
