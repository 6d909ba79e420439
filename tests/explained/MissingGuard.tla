---- MODULE MissingGuard ----
\* The step is an opening of door 2 in all but its guard, though other actions have true guards.
VARIABLES door, key
Doors == {1, 2}
Init == door = [d \in Doors |-> "shut"] /\ key = {1}
Open(d) == door[d] = "shut" /\ door' = [door EXCEPT ![d] = "open"] /\ UNCHANGED key
Next == \E d \in Doors : Open(d)
Jam(d) == /\ door[d] = "shut"
          /\ door' = [door EXCEPT ![d] = "jammed"]
          /\ UNCHANGED key
Unlock(d) == /\ d \in key
             /\ Open(d)
Rules == [][\E d \in Doors : Jam(d) \/ Unlock(d)]_<<door, key>>
====
---- CONFIG MissingGuard ----
INIT Init NEXT Next PROPERTY Rules
====
