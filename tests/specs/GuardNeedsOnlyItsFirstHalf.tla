\* expect verdict: ok
\* expect distinct: 7
---- MODULE GuardNeedsOnlyItsFirstHalf ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
VARIABLES queue, mark
Init == queue \in {<<>>, <<1>>} /\ (queue = <<>> \/ Head(queue) > 0) /\ mark = 0
Push(v) == /\ Len(queue) = 0 \/ Head(queue) # v
           /\ \E i \in 0..2 : i = Len(queue) \/ queue[i + 1] > 5
           /\ Len(queue) < 2
           /\ queue' = Append(queue, v)
           /\ UNCHANGED mark
Drop == /\ queue # <<>>
        /\ queue' = Tail(queue)
        /\ queue' = <<>> \/ Head(queue') > 0
        /\ mark' = IF queue' = <<>> THEN 0 ELSE 1
        /\ mark = 0
Next == Drop \/ \E v \in 1..2 : mark = 0 /\ Push(v)
====
---- CONFIG GuardNeedsOnlyItsFirstHalf ----
INIT Init NEXT Next CHECK_DEADLOCK FALSE
====
