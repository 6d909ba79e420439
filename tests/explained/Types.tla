---- MODULE Types ----
EXTENDS Naturals, Sequences
VARIABLES log, clock
Init == log = [n \in 1..2 |-> <<>>] /\ clock = 0
Write(n) == log' = [log EXCEPT ![n] = Append(@, [time |-> clock, by |-> {n}])] /\ clock' = clock + 2
Next == Write(2)
TypeOK == /\ clock \in Nat
          /\ log \in [1..2 -> Seq([time : 0..3, by : SUBSET (1..2)])]
====
---- CONFIG Types ----
INIT Init NEXT Next INVARIANT TypeOK
====
