\* expect verdict: ok
---- MODULE LibraryRandom ----
EXTENDS Randomization, FiniteSets, Naturals

Huge == [1..40 -> 1..40]
Drawn == RandomSubset(20, Huge)
ASSUME Cardinality(Drawn) = 20 /\ Drawn \subseteq Huge
ASSUME RandomSubset(9, 1..3) = 1..3 /\ Cardinality(RandomSubset(3, {1, 2, 3, 4})) = 3 /\ RandomSubset(0, {}) = {}
ASSUME RandomSetOfSubsets(2, 3, 1..3) = {1..3} /\ Cardinality(RandomSetOfSubsets(5, 50, 1..100)) = 5
====
---- CONFIG LibraryRandom ----
====
