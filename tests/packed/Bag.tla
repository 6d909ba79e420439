---- MODULE Bag ----
(* A bag of messages, changed in each usual way, and read by filters that depend on the state. *)
EXTENDS Integers, FiniteSets, FiniteSetsExt, TLC
CONSTANT Nodes
VARIABLES round, leader, bag, sent

Ask(n, to) == [type |-> "ask", from |-> n, to |-> to, round |-> round[n]]
Vote(m) == [type |-> "vote", from |-> m.to, to |-> m.from, round |-> m.round]
Add(b, m) == IF m \in DOMAIN b THEN [b EXCEPT ![m] = 1] ELSE b @@ (m :> 1)
AddAll(b, all) == [m \in DOMAIN b |-> IF m \in all THEN 1 ELSE b[m]] @@ [m \in all \ DOMAIN b |-> 1]
Without(b, m) == [other \in DOMAIN b \ {m} |-> b[other]]

Init == round = [n \in Nodes |-> 0] /\ leader = [n \in Nodes |-> FALSE] /\ bag = <<>> /\ sent = 0

Campaign(n) ==
    /\ ~leader[n]
    /\ bag' = AddAll(bag, {Ask(n, to) : to \in Nodes \ {n}})
    /\ sent' = sent + 1
    /\ UNCHANGED <<round, leader>>
Answer(m) ==
    /\ m.type = "ask" /\ m.round >= round[m.to]
    /\ bag' = Add([bag EXCEPT ![m] = 0], Vote(m))
    /\ UNCHANGED <<round, leader, sent>>
Win(n) ==
    /\ Quantify(DOMAIN bag, LAMBDA m : m.round = round[n] /\ m.type = "vote" /\ m.to = n) >= 1
    /\ leader' = [leader EXCEPT ![n] = TRUE]
    /\ round' = [round EXCEPT ![n] = 1]
    /\ UNCHANGED <<bag, sent>>
Lose(m) == m.type = "vote" /\ bag' = Without(bag, m) /\ UNCHANGED <<round, leader, sent>>

Next == \/ \E n \in Nodes : Campaign(n) \/ Win(n)
        \/ \E m \in {m \in DOMAIN bag : bag[m] > 0} : Answer(m) \/ Lose(m)

Small == sent <= 3 /\ Cardinality(DOMAIN bag) <= 6
Asked == \A m \in DOMAIN bag : m.type = "vote" => \E ask \in DOMAIN bag : ask.type = "ask" /\ Vote(ask) = m
Counts == \A m \in DOMAIN bag : bag[m] \in 0..1
FewLeaders == \E n \in Nodes : ~leader[n]
Seen == <<round, <<leader, bag>>>>
Padded == <<Seen, <<>>, [kind |-> "view"]>>
Alike == Permutations(Nodes)
====
