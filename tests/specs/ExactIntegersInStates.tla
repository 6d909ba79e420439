\* The number crosses 32 bits and 64 on both sides of zero, and each half step comes back to a known state.
\* expect verdict: invariant
\* expect violated: Short
\* expect trace: 46
\* expect last: n = -2954312706550833698643
---- MODULE ExactIntegersInStates ----
EXTENDS Integers
VARIABLES n, seen
Init == n = 1 /\ seen = {}
Grow == n' = n * (-3) /\ seen' = seen \cup {n}
Shrink == n # 1 /\ n' = n \div (-3) /\ seen' = seen \ {n'}
Next == Grow \/ Shrink
Typed == n \in -3^45..3^45 /\ n % 2 = 1 /\ \A old \in seen : old * old < n * n
Short == n > -2^70
====
---- CONFIG ExactIntegersInStates ----
INIT Init NEXT Next INVARIANTS Typed Short
====
