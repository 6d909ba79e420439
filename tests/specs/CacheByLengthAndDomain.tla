\* expect verdict: invariant
\* expect trace: 4
---- MODULE CacheByLengthAndDomain ----
EXTENDS Naturals, Sequences, FiniteSets
VARIABLES s, f
Init == s = <<>> /\ f = [k \in {"a"} |-> 0]
Next == \E v \in 1..3 : s' = Append(s, v) /\ f' = [k \in DOMAIN f \cup {IF v = 3 THEN "b" ELSE "c"} |-> v]
Pairs(S) == {p \in S \X S : \E q \in S \X S : q = <<p[2], p[1]>>}
Inv == Cardinality(Pairs(1..Len(s))) + Cardinality(Pairs(DOMAIN f)) < 18
====
---- CONFIG CacheByLengthAndDomain ----
INIT Init NEXT Next INVARIANT Inv
====
