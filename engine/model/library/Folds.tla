---- MODULE Folds ----
LOCAL _MapThenFold(op(_, _), base, f(_), choose(_), S) == CHOOSE x : TRUE
\* `choose` takes the elements out one by one. The first that it takes is the last to be combined.
MapThenFoldSet(op(_, _), base, f(_), choose(_), S) == _MapThenFold(op, base, f, choose, S)
====
