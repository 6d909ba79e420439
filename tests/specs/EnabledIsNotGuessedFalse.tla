\* expect verdict: error
\* expect exit: 75
\* expect error: read before it has a value
\* The action is enabled, by a value that is not tried.
---- MODULE EnabledIsNotGuessedFalse ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
VARIABLE n
Init == n = 0
Next == n' = n
Inv == ~ENABLED (n' * n' = 289)
====
---- CONFIG EnabledIsNotGuessedFalse ----
INIT Init NEXT Next INVARIANT Inv
====
