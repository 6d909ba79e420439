---- MODULE Quorum ----
(* Guards and properties with many paths and few values: quorums, recursion and ENABLED. *)
EXTENDS Integers, FiniteSets, Sequences
VARIABLES log, commit
Nodes == 1..4
vars == <<log, commit>>

RECURSIVE Total(_)
Total(n) == IF n = 0 THEN 0 ELSE Len(log[n]) + Total(n - 1)
Holders(i, v) == {n \in Nodes : Len(log[n]) >= i /\ log[n][i] = v}

Init == log = [n \in Nodes |-> <<>>] /\ commit = <<>>
Write(n, v) == Len(log[n]) < 2 /\ Total(4) < 7 /\ log' = [log EXCEPT ![n] = Append(@, v)] /\ UNCHANGED commit
Commit(v) == Cardinality(Holders(Len(commit) + 1, v)) >= 3 /\ commit' = Append(commit, v) /\ UNCHANGED log
Idle == (\E n \in Nodes : log[n] = <<1>> \/ Len(log[n]) = 1) /\ UNCHANGED vars
Next == Idle \/ \E v \in 0..1 : Commit(v) \/ \E n \in Nodes : Write(n, v)
Spec == Init /\ [][Next]_vars /\ \A v \in 0..1 : WF_vars(Commit(v)) /\ \A n \in Nodes : WF_vars(Write(n, v))

Held == \A i \in DOMAIN commit : Cardinality(Holders(i, commit[i])) >= 3
Grows == [][Total(4)' + Len(commit') = Total(4) + Len(commit) + 1]_vars
Level == \A n \in Nodes : Len(log'[n]) <= Len(log[1]) + 1
Settles == <>[](~ENABLED (\E v \in 0..1 : Commit(v)))
Commits == <>(commit # <<>>)
====
