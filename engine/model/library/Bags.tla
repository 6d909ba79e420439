---- MODULE Bags ----
\* A bag is a function from its elements to how often each occurs, which is at least once.
EXTENDS TLC
LOCAL INSTANCE Naturals

LOCAL Total(S, Count(_)) ==
    LET RECURSIVE Over(_)
        Over(rest) == IF rest = {} THEN 0
                      ELSE LET e == CHOOSE e \in rest : TRUE IN Count(e) + Over(rest \ {e})
    IN  Over(S)

IsABag(B) == \A e \in DOMAIN B : B[e] \in Nat /\ B[e] > 0
BagToSet(B) == DOMAIN B
SetToBag(S) == [e \in S |-> 1]
BagIn(e, B) == e \in DOMAIN B
EmptyBag == <<>>
CopiesIn(e, B) == IF e \in DOMAIN B THEN B[e] ELSE 0
A (+) B == [e \in DOMAIN A \cup DOMAIN B |-> CopiesIn(e, A) + CopiesIn(e, B)]
A (-) B == [e \in {d \in DOMAIN A : A[d] > CopiesIn(d, B)} |-> A[e] - CopiesIn(e, B)]
BagUnion(S) == [e \in UNION {DOMAIN B : B \in S} |-> Total(S, LAMBDA B : CopiesIn(e, B))]
A \sqsubseteq B == \A e \in DOMAIN A : A[e] \leq CopiesIn(e, B)
SubBag(B) ==
    LET RECURSIVE Over(_)
        Over(rest) == IF rest = {} THEN {EmptyBag}
                      ELSE LET e == CHOOSE e \in rest : TRUE
                               others == Over(rest \ {e})
                           IN  others \cup {(e :> n) @@ A : n \in 1..B[e], A \in others}
    IN  Over(DOMAIN B)
BagOfAll(F(_), B) ==
    [image \in {F(e) : e \in DOMAIN B} |-> Total({e \in DOMAIN B : F(e) = image}, LAMBDA e : B[e])]
BagCardinality(B) == Total(DOMAIN B, LAMBDA e : B[e])
====
