"""Minimisers. A method gives a direction; one loop steps along it and decides when to stop."""
