\* expect verdict: invariant
\* expect violated: Inv
\* expect trace: 11
\* expect last: x = 10
\* expect exit: 12
---- MODULE RejectedStateMeetsInvariant ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = x + 1
Inv == x < 10
Bound == x < 10
====
---- CONFIG RejectedStateMeetsInvariant ----
INIT Init NEXT Next INVARIANT Inv CONSTRAINT Bound
====
