\* expect verdict: ok
\* expect distinct: 5
---- MODULE MemberOfMixedUnion ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
CONSTANTS None, Lost
VARIABLE slot
Values == <<None, "empty", 7, {1}, <<2>> >>
Init == slot \in 1..5
Next == UNCHANGED slot
Inv == /\ Values[slot] \in (SUBSET Nat) \cup Nat \cup {"empty"} \cup Seq(Nat) \cup {None}
       /\ Lost \notin (SUBSET {slot}) \cup {None}
       /\ {n \in Nat : n > slot} \subseteq Int
====
---- CONFIG MemberOfMixedUnion ----
CONSTANTS None = None Lost = Lost
INIT Init NEXT Next INVARIANT Inv
====
