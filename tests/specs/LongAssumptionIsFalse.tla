\* expect verdict: assumption
---- MODULE LongAssumptionIsFalse ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
ASSUME \E i \in 1..300000 : i = 210000
ASSUME \A k \in 1..2 : \A i \in 1..110000 : k * i < 220000
====
---- CONFIG LongAssumptionIsFalse ----

====
