"""The table of a paper: from fits to rows, and from rows to each kind of file."""
