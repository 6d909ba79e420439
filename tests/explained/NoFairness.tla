---- MODULE NoFairness ----
VARIABLE inbox
Init == inbox = {"bill"}
File(m) == inbox' = inbox \ {m}
Next == \E m \in inbox : File(m)
Spec == Init /\ [][Next]_inbox
Tidy == <>[](inbox = {})
====
---- CONFIG NoFairness ----
SPECIFICATION Spec PROPERTY Tidy CHECK_DEADLOCK FALSE
====
