"""From the columns that users have to the matrix that is fitted."""
