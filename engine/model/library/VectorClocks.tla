---- MODULE VectorClocks ----
EXTENDS Naturals, Sequences, Functions

LOCAL Time(vector, host) == IF host \in DOMAIN vector THEN vector[host] ELSE 0
LOCAL AheadSomewhere(a, b) == \E host \in DOMAIN a : Time(a, host) > Time(b, host)

\* Each entry knows of some event that no single entry before it knows of.
IsCausalOrder(log, clock(_)) ==
    \A late \in 2..Len(log) : \A early \in 1..(late - 1) : AheadSomewhere(clock(log[late]), clock(log[early]))
CausalOrder(log, clock(_), node(_), domain(_)) == CHOOSE x : TRUE
====
