\* expect verdict: invariant
\* expect trace: 4
---- MODULE MemberOfUnlistedFilter ----
EXTENDS Naturals, FiniteSets
VARIABLES n, s
Small == {t \in SUBSET (1..n + 40) : \E k \in 0..2 : Cardinality(t) <= k}
Init == n = 0 /\ s = {}
Next == s \in Small /\ n' = n + 1 /\ s' = s \cup {n'}
Inv == s \in Small
====
---- CONFIG MemberOfUnlistedFilter ----
INIT Init NEXT Next INVARIANT Inv
====
