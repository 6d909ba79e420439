\* expect verdict: assert
\* expect trace: 3
\* expect error: too far
\* expect exit: 14
---- MODULE FailedAssert ----
EXTENDS Naturals, TLC
VARIABLE x
Init == x = 0
Next == Assert(x < 2, "too far") /\ x' = x + 1
====
---- CONFIG FailedAssert ----
INIT Init NEXT Next
====
