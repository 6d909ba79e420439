---- MODULE FiniteSets ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
IsFiniteSet(S) == CHOOSE x : TRUE
Cardinality(S) == CHOOSE x : TRUE
====
