\* expect verdict: invariant
\* expect trace: 2
\* The cache of Inv is keyed by all of f, and must still be keyed by i.
---- MODULE CacheKeepsIndexOfCoveredPath ----
EXTENDS Naturals, FiniteSets
VARIABLES f, i
Init == f = <<1, 2, 3>> /\ i = 1
Next == i < 3 /\ i' = i + 1 /\ f' = f
Inv == Cardinality({p \in (1..9) \X (1..9) : p[1] + p[2] = f[i] /\ f # <<>>}) = 0
====
---- CONFIG CacheKeepsIndexOfCoveredPath ----
INIT Init NEXT Next INVARIANT Inv
====
