---- MODULE IdleUnderExists ----
EXTENDS Naturals
VARIABLE mail
Init == mail = {}
Post == mail' = {1}
Open(m) == m > 5 /\ mail' = {}
Next == Post \/ \E m \in mail : Open(m)
====
---- CONFIG IdleUnderExists ----
INIT Init NEXT Next
====
