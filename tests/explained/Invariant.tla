---- MODULE Invariant ----
\* Two tellers sell one seat, since the check and the sale are separate steps.
EXTENDS Naturals
CONSTANT Tellers
VARIABLES phase, sold
Init == phase = [t \in Tellers |-> "idle"] /\ sold = 0
Check(t) == phase[t] = "idle" /\ sold = 0 /\ phase' = [phase EXCEPT ![t] = "checked"] /\ UNCHANGED sold
Sell(t) == phase[t] = "checked" /\ phase' = [phase EXCEPT ![t] = "done"] /\ sold' = sold + 1
Next == \E t \in Tellers : Check(t) \/ Sell(t)
HasSold(t) == phase[t] = "done"
OneBuyer == \A s, t \in Tellers : s # t => ~(HasSold(s) /\ HasSold(t))
Safe == /\ sold \in 0..2
        /\ OneBuyer
====
---- CONFIG Invariant ----
CONSTANT Tellers = {ann, bob} INIT Init NEXT Next INVARIANT Safe CHECK_DEADLOCK FALSE
====
