\* expect verdict: property
\* expect last: hand = 6
---- MODULE ThousandsOfProperties ----
EXTENDS Naturals
VARIABLE hand
Tick == hand < 6 /\ hand' = hand + 1
Spec == hand = 0 /\ [][Tick]_hand /\ WF_hand(Tick)
\* Only the very last instance is false.
Claim == \A a \in 0..59, b \in 0..59 : (hand = a % 7) ~> (hand = IF a + b = 118 THEN 0 ELSE 6)
====
---- CONFIG ThousandsOfProperties ----
SPECIFICATION Spec PROPERTY Claim CHECK_DEADLOCK FALSE
====
