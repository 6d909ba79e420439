---- MODULE NaturalsInduction ----
EXTENDS Integers
NatInductiveDefHypothesis(f, zero, Step(_, _)) ==
    f = CHOOSE g : g = [k \in Nat |-> IF k = 0 THEN zero ELSE Step(g[k - 1], k)]
NatInductiveDefConclusion(f, zero, Step(_, _)) == f = [k \in Nat |-> IF k = 0 THEN zero ELSE Step(f[k - 1], k)]
FiniteNatInductiveDefHypothesis(f, first, Step(_, _), low, high) ==
    f = CHOOSE g : g = [k \in low..high |-> IF k = low THEN first ELSE Step(g[k - 1], k)]
FiniteNatInductiveDefConclusion(f, first, Step(_, _), low, high) ==
    f = [k \in low..high |-> IF k = low THEN first ELSE Step(f[k - 1], k)]
====
