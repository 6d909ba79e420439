---- MODULE Dials ----
\* Far too many states to finish, so that there is time to stop it.
EXTENDS Naturals
VARIABLE dial
Init == dial = [d \in 1..10 |-> 0]
Turn(d) == dial' = [dial EXCEPT ![d] = (@ + 1) % 10]
Next == \E d \in 1..10 : Turn(d)
====
