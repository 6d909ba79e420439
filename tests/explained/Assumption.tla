---- MODULE Assumption ----
EXTENDS Naturals
CONSTANT Quorums
ASSUME /\ Quorums # {}
       /\ \A a, b \in Quorums : a \cap b # {}
====
---- CONFIG Assumption ----
CONSTANT Quorums = {{1, 2}, {2, 3}, {3, 4}}
====
