\* expect verdict: ok
\* expect distinct: 4
\* expect depth: 4
---- MODULE Symmetry ----
EXTENDS TLC
CONSTANT S
VARIABLE x
Init == x = {}
Next == \E s \in S : x' = x \cup {s}
Any3 == Permutations(S)
====
---- CONFIG Symmetry ----
CONSTANT S = {a, b, c} INIT Init NEXT Next SYMMETRY Any3
====
