"""Models of how observers differ from one another. Fits and screening both build on them.

- `attention` decides whose answers carry weight. Start reading at its `Attention`.
- `mixture` is its model of a crowd, to which `choices` and `opinions` bring the evidence of comparisons and
  of ratings. `votes` predicts each comparison from the others, and `leaving_out` takes the careless out of
  the observations.
- `rounds` repeats the judging, and `camps` finds people who disagree with the crowd but not with each other.
- `weights` and `report` say what was found, of each person and of the crowd.
- `raters` estimates each rater's bias and inconsistency.
"""
