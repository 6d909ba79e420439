\* expect verdict: ok
\* expect distinct: 143
\* Each class is known by how many of its values are on: 13 * 11 orbits.
---- MODULE SymmetryOfManyValues ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
CONSTANTS Lamps, Fans
VARIABLES on, last
Init == on = {} /\ last = {}
Next == \E each \in (Lamps \cup Fans) \ on : on' = on \cup {each} /\ last' = {each}
Alike == Permutations(Lamps) \cup Permutations(Fans)
Shown == <<on, Lamps \ on>>
====
---- CONFIG SymmetryOfManyValues ----
CONSTANTS Lamps = {l1, l2, l3, l4, l5, l6, l7, l8, l9, l10, l11, l12} Fans = {f1, f2, f3, f4, f5, f6, f7, f8, f9, f10}
INIT Init NEXT Next SYMMETRY Alike VIEW Shown CHECK_DEADLOCK FALSE
====
