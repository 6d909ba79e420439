\* expect verdict: ok
\* expect distinct: 12
\* The view drops model values, so the count depends on TLC's order of variables: owner, bag, got.
---- MODULE ViewSeesTlcsLeastImage ----
EXTENDS Naturals, TLC, FiniteSets
CONSTANT S
VARIABLES bag, owner, got
Init == bag = <<>> /\ owner = [s \in S |-> s] /\ got = {}
Send(m) == bag' = IF m \in DOMAIN bag THEN [bag EXCEPT ![m] = @ + 1] ELSE bag @@ (m :> 1)
Next == \/ \E a, b \in S : a # b /\ Send([from |-> a, to |-> b]) /\ UNCHANGED <<owner, got>>
        \/ \E m \in DOMAIN bag : /\ owner' = [owner EXCEPT ![m.to] = m.from]
                                 /\ got' = got \cup {{m.from, m.to}}
                                 /\ UNCHANGED bag
Few == Cardinality(DOMAIN bag) <= 3 /\ \A m \in DOMAIN bag : bag[m] <= 2
Whole == <<owner, got, Cardinality(DOMAIN bag)>>
Any3 == Permutations(S)
====
---- CONFIG ViewSeesTlcsLeastImage ----
CONSTANT S = {a, b, c} INIT Init NEXT Next CONSTRAINT Few VIEW Whole SYMMETRY Any3
====
