\* expect verdict: ok
\* expect distinct: 3
---- MODULE ArrangementsAreNotBuilt ----
EXTENDS Integers, FiniteSets, FiniteSetsExt, SequencesExt, TLC
VARIABLE n
Even == {k \in 1..2000000000 : k % 2 = 0}
Init == n \in 12..14
Next == UNCHANGED n
Inv == /\ 1..n \in kSubset(n, 1..60) /\ 1..n \notin kSubset(11, 1..60) /\ 0..n \notin kSubset(n + 1, 1..60)
       /\ [k \in 1..n |-> n + 1 - k] \in Permutations(1..n)
       /\ [k \in 1..n |-> 1] \notin Permutations(1..n)
       /\ [k \in 1..n |-> k + 1] \in SetToSeqs(2..(n + 1))
       /\ Cardinality(kSubset(2, 1..n)) * 2 = n * (n - 1)
       /\ Cardinality(Permutations(1..(n + 10))) = (n + 10) * Cardinality(Permutations(1..(n + 9)))
       /\ \E some \in kSubset(n, 1..60) : n + 2 \in some
       /\ Cardinality({some \in SUBSET (1..n) : 1 \in some}) = 2 ^ (n - 1)
       /\ {2 * n} \in SUBSET (Even \ {2}) /\ 2 * n + 1 \notin Even
====
---- CONFIG ArrangementsAreNotBuilt ----
INIT Init NEXT Next INVARIANT Inv
====
