\* expect verdict: ok
\* expect distinct: 6
---- MODULE ThousandsOfFairnessConditions ----
EXTENDS Naturals
VARIABLE hand
Move(a, b) == hand = a /\ b = a + 1 /\ b < 6 /\ hand' = b
Spec == /\ hand = 0 /\ [][Move(hand, hand + 1)]_hand
        /\ \A a \in 0..46, b \in 0..46 : SF_hand(Move(a, b))
Claim == <>[](hand = 5)
====
---- CONFIG ThousandsOfFairnessConditions ----
SPECIFICATION Spec PROPERTY Claim CHECK_DEADLOCK FALSE
====
