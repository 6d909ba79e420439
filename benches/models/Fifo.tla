-------------------------------- MODULE Fifo --------------------------------
(* The bounded queue that Ring implements.                                 *)
EXTENDS Naturals, Sequences
CONSTANTS Size, Values
VARIABLE queue

Put == Len(queue) < Size /\ \E v \in Values : queue' = Append(queue, v)
Get == queue # <<>> /\ queue' = Tail(queue)
Spec == queue = <<>> /\ [][Put \/ Get]_queue
=============================================================================
