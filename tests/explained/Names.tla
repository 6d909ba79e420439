---- MODULE Names ----
\* Steps are named through a shared conjunct, a LET, guards and a CASE, but not after a helper.
EXTENDS Naturals
VARIABLES net, seen, clock
Init == net = {[kind |-> "ask", n |-> 1]} /\ seen = 0 /\ clock = 0
Reply(old, new) == net' = (net \ {old}) \cup {new}
OnAsk(m, n) == Reply(m, [kind |-> "tell", n |-> n]) /\ UNCHANGED seen
OnTell(m) == m.n > 0 /\ Reply(m, [kind |-> "end", n |-> 0]) /\ seen' = m.n
Receive(m) == LET n == m.n + seen + 1
              IN  CASE m.kind = "ask" -> OnAsk(m, n) [] m.kind = "tell" -> OnTell(m) [] OTHER -> FALSE
Forget(k) == seen' = seen - k /\ UNCHANGED net
Next == /\ \/ \E m \in net : Receive(m)
           \/ seen > 0 /\ Forget(seen)
        /\ clock' = clock + 1
Inv == clock < 3
====
---- CONFIG Names ----
INIT Init NEXT Next INVARIANT Inv
====
