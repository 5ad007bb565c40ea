"""Models with smooth terms: s(x), s(x, by=g) and te(a, b).

`features` makes their columns, and `smoothing` learns how smooth they are. Here `priors` says which
coefficients each penalty has, `analysis` fits, `freedom` and `significance` judge each curve, and
`result` presents it.
"""
