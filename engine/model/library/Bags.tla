---- MODULE Bags ----
\* A bag is a function from its elements to how often each occurs, which is at least once.
EXTENDS TLC
LOCAL INSTANCE Naturals

IsABag(B) == CHOOSE x : TRUE
BagToSet(B) == CHOOSE x : TRUE
SetToBag(S) == CHOOSE x : TRUE
BagIn(e, B) == CHOOSE x : TRUE
EmptyBag == <<>>
CopiesIn(e, B) == CHOOSE x : TRUE
A (+) B == CHOOSE x : TRUE
A (-) B == CHOOSE x : TRUE
BagUnion(S) == CHOOSE x : TRUE
A \sqsubseteq B == CHOOSE x : TRUE
SubBag(B) ==
    LET RECURSIVE Over(_)
        Over(rest) == IF rest = {} THEN {EmptyBag}
                      ELSE LET e == CHOOSE e \in rest : TRUE
                               others == Over(rest \ {e})
                           IN  others \cup {(e :> n) @@ A : n \in 1..B[e], A \in others}
    IN  Over(DOMAIN B)
BagOfAll(F(_), B) == CHOOSE x : TRUE
BagCardinality(B) == CHOOSE x : TRUE
====
