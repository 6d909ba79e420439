---- MODULE Deadlock ----
\* Each job takes its own tool and then its neighbour's.
EXTENDS Naturals
VARIABLES holder, stage, notes
Jobs == 1..2
Other(j) == 3 - j
Init == holder = [j \in Jobs |-> 0] /\ stage = [j \in Jobs |-> 0] /\ notes = {}
First(j) == /\ stage[j] = 0
            /\ holder[j] = 0
            /\ holder' = [holder EXCEPT ![j] = j]
            /\ stage' = [stage EXCEPT ![j] = 1]
            /\ UNCHANGED notes
Second(j) == /\ stage[j] = 1
             /\ holder[Other(j)] = 0
             /\ holder' = [k \in Jobs |-> 0]
             /\ stage' = [stage EXCEPT ![j] = 0]
             /\ UNCHANGED notes
Read(n) == notes' = notes \ {n} /\ UNCHANGED <<holder, stage>>
Next == (\E j \in Jobs : First(j) \/ Second(j)) \/ \E n \in notes : Read(n)
====
---- CONFIG Deadlock ----
INIT Init NEXT Next
====
