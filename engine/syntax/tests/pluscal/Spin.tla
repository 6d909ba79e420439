---- MODULE Spin ----
EXTENDS Naturals
(* --fair algorithm spin {
    variable angle = 0;
    { while (TRUE) { angle := (angle + 90) % 360 } }
} *)
\* BEGIN TRANSLATION
VARIABLE angle

vars == << angle >>

Init == (* Global variables *)
        /\ angle = 0

Next == angle' = (angle + 90) % 360

Spec == /\ Init /\ [][Next]_vars
        /\ WF_vars(Next)

\* END TRANSLATION
====
