------------------------------ MODULE Odometer ------------------------------
(* Wheels that each turn on their own: Digits^Wheels states, the farthest  *)
(* at depth Wheels * (Digits - 1) + 1. Large enough to spill with          *)
(* `--memory 64MiB`, to interrupt and to resume.                           *)
EXTENDS Naturals
CONSTANTS Wheels, Digits
VARIABLE wheel

Init == wheel = [w \in 1..Wheels |-> 0]
Turn(w) == wheel' = [wheel EXCEPT ![w] = (@ + 1) % Digits]
Next == \E w \in 1..Wheels : Turn(w)

TypeOK == wheel \in [1..Wheels -> 0..Digits - 1]
=============================================================================
