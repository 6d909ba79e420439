\* An intermediate state that leads nowhere is counted with a later action's successor, which no cache may repeat.
\* expect verdict: ok
\* expect distinct: 2000
\* expect generated: 8401
---- MODULE CompositionCountsInEveryEngine ----
EXTENDS Naturals
VARIABLES x, y
Init == x = 0 /\ y = 0
Turn == x' = (x + 1) % 5 /\ y' = y
AtTwo == x = 2 /\ UNCHANGED <<x, y>>
Tick == y' = (y + 1) % 400 /\ x' = x
Stay == UNCHANGED <<x, y>>
Next == (Turn \cdot AtTwo) \/ Tick \/ (Turn \cdot Stay)
====
---- CONFIG CompositionCountsInEveryEngine ----
INIT Init NEXT Next
====
