\* expect verdict: invariant
\* expect violated: Inv
\* expect trace: 1
---- MODULE InitialViolation ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = x
Inv == x > 0
====
---- CONFIG InitialViolation ----
INIT Init NEXT Next INVARIANT Inv
====
