\* expect verdict: ok
\* expect distinct: 4
---- MODULE ConjunctsInAnyOrder ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
VARIABLES low, high, odd
Init == high = low + 1 /\ low \in Nat /\ ~odd /\ 0 = low
Climb == /\ odd' = (low' % 2 = 1)
         /\ high' > low'
         /\ <<low', high'>> = <<high, high + 1>>
         /\ high' < 5
Fall == low' < low /\ high' = low' + 1 /\ low' \in {0, 2} /\ ~odd'
Next == Climb \/ Fall
Inv == high = low + 1 /\ (odd <=> low % 2 = 1)
====
---- CONFIG ConjunctsInAnyOrder ----
INIT Init NEXT Next INVARIANT Inv
====
