---- MODULE Idle ----
EXTENDS Naturals
VARIABLES tries, locked
Init == tries = 0 /\ locked = FALSE
Try == tries' = (tries + 1) % 3 /\ UNCHANGED locked
Lock == /\ ~locked
        /\ tries > 0
        /\ tries >= 3
        /\ locked' = TRUE /\ UNCHANGED tries
Next == Try \/ Lock
====
---- CONFIG Idle ----
INIT Init NEXT Next
====
