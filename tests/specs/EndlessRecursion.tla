\* expect verdict: error
\* expect exit: 75
\* expect error: too deep
---- MODULE EndlessRecursion ----
EXTENDS Naturals
VARIABLE x
RECURSIVE Climb(_)
Climb(n) == 1 + Climb(n + 1)
Init == x = 0
Next == x' = Climb(x)
====
---- CONFIG EndlessRecursion ----
INIT Init NEXT Next
====
