"""Moved to `formatting`."""

from ogive.inference.formatting import Summary, aligned, for_console, paragraph, shown

__all__ = ["Summary", "aligned", "for_console", "paragraph", "shown"]
