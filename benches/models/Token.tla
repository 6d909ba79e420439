------------------------------- MODULE Token -------------------------------
(* Dijkstra's self-stabilising token ring. Faults change the counters at   *)
(* will until they cease. Then one token remains, and visits every node.   *)
(*                                                                         *)
(* Faults reach every assignment of the counters: 2 K^N states.            *)
EXTENDS FiniteSets, Naturals
CONSTANTS N, K
ASSUME K >= N
VARIABLES counter, stormy
vars == <<counter, stormy>>

Nodes == 1..N
Left(n) == counter[IF n = 1 THEN N ELSE n - 1]
HasToken(n) == (counter[n] = Left(n)) = (n = 1)

Init == counter = [n \in Nodes |-> 0] /\ stormy = TRUE

Pass(n) == /\ HasToken(n)
           /\ counter' = [counter EXCEPT ![n] = IF n = 1 THEN (@ + 1) % K ELSE Left(n)]
           /\ UNCHANGED stormy

Fault(n) == stormy /\ counter' = [counter EXCEPT ![n] = (@ + 1) % K] /\ UNCHANGED stormy

Calm == stormy /\ stormy' = FALSE /\ UNCHANGED counter

Next == Calm \/ \E n \in Nodes : Pass(n) \/ Fault(n)

Spec == Init /\ [][Next]_vars /\ WF_vars(Calm) /\ \A n \in Nodes : WF_vars(Pass(n))

Stabilises == <>[](Cardinality({n \in Nodes : HasToken(n)}) = 1)
Circulates == \A n \in Nodes : []<>HasToken(n)
=============================================================================
