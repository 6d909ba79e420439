---- MODULE Counters ----
(* More values than a small dictionary holds. The second counter passes its bound only once the first has moved. *)
EXTENDS Integers
VARIABLES x, y
Init == x = 0 /\ y = 0
Next == \/ x < 2 /\ x' = x + 1 /\ y' = y
        \/ y' = y + 1 /\ x' = x
Bound == y <= 40 * x
Wide == \/ x < 12000 /\ x' \in {2 * x + 1, 2 * x + 2} /\ y' = <<x, x + 1, x + 2>>
        \/ x' = x /\ y' = y
====
