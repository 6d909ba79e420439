\* expect verdict: ok
\* expect distinct: 4
---- MODULE DeadlockOffByConfig ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x < 3 /\ x' = x + 1
====
---- CONFIG DeadlockOffByConfig ----
INIT Init NEXT Next CHECK_DEADLOCK FALSE
====
