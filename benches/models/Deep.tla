-------------------------------- MODULE Deep --------------------------------
(* A narrow, deep search: a sender runs less than Window ahead of the      *)
(* acknowledged position. A rollback leads to a state from long ago.       *)
(*                                                                         *)
(* Length * Window states. Each lies 2 acked + ahead steps from the start, *)
(* so a level has Window / 2 states, and the depth is                      *)
(* 2 Length + Window - 2.                                                  *)
EXTENDS Naturals
CONSTANTS Length, Window
VARIABLES acked, ahead

Init == acked = 0 /\ ahead = 0

Send == ahead < Window - 1 /\ ahead' = ahead + 1 /\ UNCHANGED acked
Acknowledge == ahead > 0 /\ acked < Length - 1 /\ acked' = acked + 1 /\ ahead' = ahead - 1
RollBack == acked' = acked \div 2 /\ UNCHANGED ahead

Spec == Init /\ [][Send \/ Acknowledge \/ RollBack]_<<acked, ahead>>

TypeOK == acked \in 0..Length - 1 /\ ahead \in 0..Window - 1

\* False, with a trace of 2 (Length \div 2) + 1 states.
FirstHalf == acked < Length \div 2
=============================================================================
