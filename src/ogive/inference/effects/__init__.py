"""Effects that people report: adjusted risks, their differences and ratios, and curves.

`question` checks what was asked, and `comparisons` lists the effects. `marginal` averages them over
the rows, and `conditional` takes them from the coefficients. Each gives an `Answer`.
"""
