\* expect verdict: ok
\* expect distinct: 3
\* The guard is false at 2. TLC overlooks the EXCEPT here and goes on to 5.
---- MODULE GuardOnLazyExcept ----
EXTENDS Naturals
VARIABLE n
Init == n = 0
Next == n < 5 /\ [[k \in Nat |-> TRUE] EXCEPT ![2] = FALSE][n] /\ n' = n + 1
====
---- CONFIG GuardOnLazyExcept ----
INIT Init NEXT Next CHECK_DEADLOCK FALSE
====
