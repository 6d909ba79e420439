\* expect verdict: assert
---- MODULE GuardStillFailsItsAssert ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
VARIABLE n
Init == n = 0
Next == (n = 0 \/ Assert(n > 0, "reached")) /\ n' = n
====
---- CONFIG GuardStillFailsItsAssert ----
INIT Init NEXT Next
====
