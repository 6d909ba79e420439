\* expect verdict: ok
\* expect distinct: 31
---- MODULE ManyAssumedResponses ----
EXTENDS Naturals
VARIABLE stage
Spec == stage = 0 /\ [][stage < 30 /\ stage' = stage + 1]_stage
\* The tableau of thirty conjuncts has a state for each subset of them.
Claim == (\A n \in 0..29 : (stage = n) ~> (stage > n)) => <>(stage = 30)
====
---- CONFIG ManyAssumedResponses ----
SPECIFICATION Spec PROPERTY Claim CHECK_DEADLOCK FALSE
====
