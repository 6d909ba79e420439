---- MODULE WellFoundedInduction ----
EXTENDS NaturalsInduction
\* A relation is a set of pairs, the lesser element first.
IsTransitivelyClosedOn(less, set) == \A a, b, c \in set : {<<a, b>>, <<b, c>>} \subseteq less => <<a, c>> \in less
IsWellFoundedOn(less, set) == \A chain \in [Nat -> set] : \E k \in Nat : <<chain[k + 1], chain[k]>> \notin less
SetLessThan(top, less, set) == {below \in set : <<below, top>> \in less}
OpToRel(Less(_, _), set) == {<<a, b>> \in set \X set : Less(a, b)}
PreImage(Measure(_), set, less) == OpToRel(LAMBDA a, b : <<Measure(a), Measure(b)>> \in less, set)
LexPairOrdering(major, minor, firsts, seconds) ==
    OpToRel(LAMBDA a, b : <<a[1], b[1]>> \in major \/ (a[1] = b[1] /\ <<a[2], b[2]>> \in minor), firsts \X seconds)
LexProductOrdering(less, set, length) ==
    OpToRel(LAMBDA a, b : \E k \in 1..length : <<a[k], b[k]>> \in less /\ \A j \in 1..k - 1 : a[j] = b[j],
            [1..length -> set])
OpDefinesFcn(f, set, Step(_, _)) == f = CHOOSE g : g = [e \in set |-> Step(g, e)]
WFInductiveDefines(f, set, Step(_, _)) == f = [e \in set |-> Step(f, e)]
WFDefOn(less, set, Step(_, _)) ==
    \A f, g : \A e \in set : (\A d \in SetLessThan(e, less, set) : f[d] = g[d]) => Step(f, e) = Step(g, e)
====
