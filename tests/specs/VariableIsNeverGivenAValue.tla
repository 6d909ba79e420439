\* expect verdict: error
\* expect exit: 75
\* expect error: read before it has a value
---- MODULE VariableIsNeverGivenAValue ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
VARIABLES n, m
Init == n = 0 /\ m = 0
Next == n' > n /\ m' = 1
====
---- CONFIG VariableIsNeverGivenAValue ----
INIT Init NEXT Next
====
