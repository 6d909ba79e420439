---- MODULE Seats ----
\* Two tellers sell the last seat.
EXTENDS Naturals
CONSTANT Tellers
VARIABLES phase, sold

Init == /\ phase = [t \in Tellers |-> "idle"]
        /\ sold = 0

Look(t) == /\ phase[t] = "idle"
           /\ sold = 0
           /\ phase' = [phase EXCEPT ![t] = "sure"]
           /\ UNCHANGED sold

Sell(t) == /\ phase[t] = "sure"
           /\ phase' = [phase EXCEPT ![t] = "done"]
           /\ sold' = sold + 1

Next == \E t \in Tellers : Look(t) \/ Sell(t)

Safe == /\ sold \in Nat
        /\ sold <= 1
====
