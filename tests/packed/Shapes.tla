---- MODULE Shapes ----
(* Variables that keep one shape for many levels, and then take another. *)
EXTENDS Integers, Sequences, FiniteSets
CONSTANT None
VARIABLES clock, slot, queue, inbox, table

Init == /\ clock = <<0, 0>> /\ slot = [a |-> 0, b |-> 0] /\ queue = <<0, 0>>
        /\ inbox = [i \in 1..2 |-> {}] /\ table = [k \in {"x"} |-> 0]
Late == clock[1] + clock[2] >= 7
Tick(i) == clock[i] < 5 /\ clock' = [clock EXCEPT ![i] = @ + 1] /\ UNCHANGED <<slot, queue, inbox, table>>
Fill == /\ slot' = IF slot = None THEN [a |-> 0, b |-> 1] ELSE IF Late THEN None ELSE [slot EXCEPT !.a = 1 - @]
        /\ UNCHANGED <<clock, queue, inbox, table>>
Turn == /\ queue # <<>>
        /\ queue' = IF Late THEN Tail(queue) ELSE Append(Tail(queue), 1 - Head(queue))
        /\ UNCHANGED <<clock, slot, inbox, table>>
Post(i) == /\ Late /\ inbox' = [inbox EXCEPT ![i] = @ \cup {[at |-> clock[i] % 2]}]
           /\ UNCHANGED <<clock, slot, queue, table>>
Grow == /\ clock[1] = 5
        /\ table' = IF clock[2] = 5 THEN <<1>> ELSE [k \in {"x", "y"} |-> Len(queue) % 2]
        /\ UNCHANGED <<clock, slot, queue, inbox>>
Next == Fill \/ Turn \/ Grow \/ \E i \in 1..2 : Tick(i) \/ Post(i)

Typed == clock \in [1..2 -> 0..5] /\ inbox \in [1..2 -> SUBSET [at : 0..1]] /\ Len(queue) <= 2
NotFull == Cardinality(inbox[1]) + Cardinality(inbox[2]) < 4 \/ queue # <<>>
====
