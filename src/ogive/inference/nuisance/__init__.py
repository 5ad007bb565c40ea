"""What ordinal and conditional fits share: slopes, with every intercept profiled or conditioned."""
