\* expect verdict: ok
\* expect distinct: 5
\* expect depth: 5
\* expect generated: 6
---- MODULE ConstraintHidesViolation ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = x + 1
Inv == x < 10
Bound == x < 5
====
---- CONFIG ConstraintHidesViolation ----
INIT Init NEXT Next INVARIANT Inv CONSTRAINT Bound
====
