-------------------------------- MODULE Ring --------------------------------
(* A ring buffer between one producer and one consumer, which each take    *)
(* two steps for an item. It refines Fifo.                                 *)
(*                                                                         *)
(* The slots can hold anything, `first` has Size values, and `count` and   *)
(* the two flags have 4 Size. That gives 4 Size^2 Kinds^Size states.       *)
EXTENDS Naturals
CONSTANTS Size, Kinds
VARIABLES slot, first, count, written, read
vars == <<slot, first, count, written, read>>

Values == 1..Kinds
At(offset) == (first + offset) % Size

Init == slot = [i \in 0..Size - 1 |-> 1] /\ first = 0 /\ count = 0 /\ written = FALSE /\ read = FALSE

Write(v) == /\ ~written /\ count < Size
            /\ slot' = [slot EXCEPT ![At(count)] = v]
            /\ written' = TRUE
            /\ UNCHANGED <<first, count, read>>

Publish == written /\ written' = FALSE /\ count' = count + 1 /\ UNCHANGED <<slot, first, read>>

Read == ~read /\ count > 0 /\ read' = TRUE /\ UNCHANGED <<slot, first, count, written>>

Release == read /\ read' = FALSE /\ first' = At(1) /\ count' = count - 1 /\ UNCHANGED <<slot, written>>

Next == Publish \/ Read \/ Release \/ \E v \in Values : Write(v)

Spec == Init /\ [][Next]_vars

Queue == INSTANCE Fifo WITH queue <- [i \in 1..count |-> slot[At(i - 1)]]
Refinement == Queue!Spec
=============================================================================
