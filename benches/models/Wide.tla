-------------------------------- MODULE Wide --------------------------------
(* A wide search with trivial steps, so that the seen set is the cost: two *)
(* shift registers that take turns.                                        *)
(*                                                                         *)
(* N^2 states. If N - 1 has b bits, the depth is 2b + 1.                   *)
EXTENDS Naturals
CONSTANT N
VARIABLES x, y

Init == x = 0 /\ y = 0

Shift(bit) == x' = y /\ y' = (2 * x + bit) % N
Skip == x' = y /\ y' = x

Spec == Init /\ [][Shift(0) \/ Shift(1) \/ Skip]_<<x, y>>

TypeOK == x \in 0..N - 1 /\ y \in 0..N - 1
=============================================================================
