---- MODULE Refinement ----
\* Popping two items at once is no step of the counter.
EXTENDS Naturals, Sequences
VARIABLES stack, pushes
Init == stack = <<>> /\ pushes = 0
Push == Len(stack) < 2 /\ stack' = Append(stack, 7) /\ pushes' = (pushes + 1) % 4
Flush == stack # <<>> /\ stack' = <<>> /\ UNCHANGED pushes
Spec == Init /\ [][Push \/ Flush]_<<stack, pushes>>
Abstract == INSTANCE Gauge WITH level <- Len(stack), rises <- pushes
Refines == Abstract!Spec
====
---- MODULE Gauge ----
EXTENDS Naturals
VARIABLES level, rises
vars == <<level, rises>>
Rise == /\ level < 2
        /\ level' = level + 1
        /\ rises' = (rises + 1) % 4
Fall == /\ level > 0
        /\ level' = level - 1
        /\ UNCHANGED rises
Next == Rise \/ Fall
Spec == level = 0 /\ rises = 0 /\ [][Next]_vars
====
---- CONFIG Refinement ----
SPECIFICATION Spec PROPERTY Refines
====
