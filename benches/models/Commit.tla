------------------------------- MODULE Commit -------------------------------
(* Two-phase commit with acknowledgements. The network never forgets a     *)
(* message, so each can arrive late or twice.                              *)
(*                                                                         *)
(* A site is in one of 4 situations during the vote, 3 after a commit and  *)
(* 9 after an abort. So N sites give 4^N + 3^N + 9^N states. The farthest  *)
(* is the end of a commit, at depth 4N + 2.                                *)
CONSTANT Sites
VARIABLES outcome, awaited, site, network
vars == <<outcome, awaited, site, network>>

From(s, word) == [from |-> s, says |-> word]

Init == /\ outcome = "open"
        /\ awaited = Sites
        /\ site = [s \in Sites |-> "active"]
        /\ network = {}

Vote(s, word) == /\ site[s] = "active"
                 /\ site' = [site EXCEPT ![s] = word]
                 /\ network' = network \cup {From(s, word)}
                 /\ UNCHANGED <<outcome, awaited>>

Hear(s) == /\ From(s, IF outcome = "open" THEN "yes" ELSE "done") \in network
           /\ awaited' = awaited \ {s}
           /\ UNCHANGED <<outcome, site, network>>

Decide(result) == /\ outcome = "open"
                  /\ result = "committed" => awaited = {}
                  /\ outcome' = result
                  /\ awaited' = Sites
                  /\ UNCHANGED <<site, network>>

Finish(s) == /\ outcome # "open"
             /\ site' = [site EXCEPT ![s] = outcome]
             /\ network' = network \cup {From(s, "done")}
             /\ UNCHANGED <<outcome, awaited>>

Next == \/ \E s \in Sites : Vote(s, "yes") \/ Vote(s, "no") \/ Hear(s) \/ Finish(s)
        \/ Decide("committed") \/ Decide("aborted")

Spec == Init /\ [][Next]_vars

TypeOK == /\ outcome \in {"open", "committed", "aborted"}
          /\ awaited \subseteq Sites
          /\ site \in [Sites -> {"active", "yes", "no", "committed", "aborted"}]
          /\ network \subseteq [from : Sites, says : {"yes", "no", "done"}]

Atomic == \A s, t \in Sites : site[s] = "committed" => site[t] \in {"yes", "committed"}
=============================================================================
