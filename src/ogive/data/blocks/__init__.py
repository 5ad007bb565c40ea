"""How rows are stored: dense, sparse, as codes, or on a device."""
