\* expect verdict: deadlock
\* expect trace: 4
\* expect last: x = 3
\* expect exit: 11
---- MODULE Deadlock ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x < 3 /\ x' = x + 1
====
---- CONFIG Deadlock ----
INIT Init NEXT Next
====
