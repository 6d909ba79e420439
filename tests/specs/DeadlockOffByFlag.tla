\* flags: --no-deadlock
\* expect verdict: ok
\* expect distinct: 4
---- MODULE DeadlockOffByFlag ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x < 3 /\ x' = x + 1
====
---- CONFIG DeadlockOffByFlag ----
INIT Init NEXT Next CHECK_DEADLOCK TRUE
====
