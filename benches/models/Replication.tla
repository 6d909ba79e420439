---------------------------- MODULE Replication ----------------------------
(* A replicated log. A candidate claims an epoch, takes the newest log     *)
(* that a majority reports, and then ships its whole log after each write. *)
(* A prefix is durable once a majority has stored it in one epoch.         *)
(* Messages stay in the network, so each can arrive late or twice.         *)
EXTENDS FiniteSets, Naturals, Sequences, TLC
CONSTANTS Nodes, Values, MaxEpoch, MaxLength
VARIABLES epoch, role, log, stamp, durable, network
vars == <<epoch, role, log, stamp, durable, network>>

IsMajority(group) == 2 * Cardinality(group) > Cardinality(Nodes)
IsPrefix(short, long) == Len(short) <= Len(long) /\ short = SubSeq(long, 1, Len(short))
Sent(kind, e) == {m \in network : m.kind = kind /\ m.epoch = e}

Init == /\ epoch = [n \in Nodes |-> 0]
        /\ role = [n \in Nodes |-> "backup"]
        /\ log = [n \in Nodes |-> <<>>]
        /\ stamp = [n \in Nodes |-> 0]      \* the epoch in which the log was written
        /\ durable = [n \in Nodes |-> <<>>]
        /\ network = {}

Report(n, e, candidate) ==
    [kind |-> "report", epoch |-> e, from |-> n, to |-> candidate, log |-> log[n], stamp |-> stamp[n]]

Enter(n, e, as) == epoch' = [epoch EXCEPT ![n] = e] /\ role' = [role EXCEPT ![n] = as]

Store(n, e, entries) == log' = [log EXCEPT ![n] = entries] /\ stamp' = [stamp EXCEPT ![n] = e]

Ship(n, entries) ==
    /\ Store(n, epoch[n], entries)
    /\ network' = network \cup {[kind |-> "ship", epoch |-> epoch[n], log |-> entries]}

Claim(n) ==
    /\ epoch[n] < MaxEpoch
    /\ Sent("report", epoch[n] + 1) = {}
    /\ Enter(n, epoch[n] + 1, "candidate")
    /\ network' = network \cup {Report(n, epoch[n] + 1, n)}
    /\ UNCHANGED <<log, stamp, durable>>

Support(n, m) ==
    /\ m.kind = "report" /\ m.epoch > epoch[n]
    /\ Enter(n, m.epoch, "backup")
    /\ network' = network \cup {Report(n, m.epoch, m.to)}
    /\ UNCHANGED <<log, stamp, durable>>

Lead(n) ==
    /\ role[n] = "candidate"
    /\ LET reports == {m \in Sent("report", epoch[n]) : m.to = n}
           NoOlder(a, b) == a.stamp > b.stamp \/ (a.stamp = b.stamp /\ Len(a.log) >= Len(b.log))
       IN /\ IsMajority({m.from : m \in reports})
          /\ \E newest \in reports : (\A m \in reports : NoOlder(newest, m)) /\ Ship(n, newest.log)
    /\ role' = [role EXCEPT ![n] = "primary"]
    /\ UNCHANGED <<epoch, durable>>

Write(n, v) ==
    /\ role[n] = "primary" /\ Len(log[n]) < MaxLength
    /\ Ship(n, Append(log[n], v))
    /\ UNCHANGED <<epoch, role, durable>>

Follow(n, m) ==
    /\ m.kind = "ship" /\ m.epoch >= epoch[n]
    /\ stamp[n] < m.epoch \/ Len(log[n]) < Len(m.log)
    /\ Enter(n, m.epoch, "backup")
    /\ Store(n, m.epoch, m.log)
    /\ network' = network \cup {[kind |-> "stored", epoch |-> m.epoch, from |-> n, length |-> Len(m.log)]}
    /\ UNCHANGED durable

Confirm(n) ==
    /\ role[n] = "primary"
    /\ \E length \in Len(durable[n]) + 1..Len(log[n]) :
          /\ IsMajority({n} \cup {m.from : m \in {s \in Sent("stored", epoch[n]) : s.length >= length}})
          /\ durable' = [durable EXCEPT ![n] = SubSeq(log[n], 1, length)]
    /\ UNCHANGED <<epoch, role, log, stamp, network>>

Next == \E n \in Nodes : \/ Claim(n) \/ Lead(n) \/ Confirm(n)
                         \/ \E v \in Values : Write(n, v)
                         \/ \E m \in network : Support(n, m) \/ Follow(n, m)

Spec == Init /\ [][Next]_vars

OnePrimary == \A a, b \in Nodes : role[a] = "primary" /\ role[b] = "primary" /\ epoch[a] = epoch[b] => a = b

Agreement == \A a, b \in Nodes : IsPrefix(durable[a], durable[b]) \/ IsPrefix(durable[b], durable[a])

NothingLost == \A a \in Nodes : IsMajority({b \in Nodes : IsPrefix(durable[a], log[b])})

Symmetry == Permutations(Nodes) \cup Permutations(Values)
=============================================================================
