\* A module inside one of its name, an assumption that only seems to read a variable, and an ALIAS that is gone.
\* expect verdict: ok
\* expect distinct: 2
\* expect stderr: "idle"
\* expect stderr: so traces show the variables
---- MODULE AcceptedByTlc ----
EXTENDS Naturals, TLC, TLCExt, ShiViz
VARIABLE n
---- MODULE AcceptedByTlc ----
Size == 2
====
Inner == INSTANCE AcceptedByTlc
Label(isIdle) == IF isIdle THEN "idle" ELSE n
ASSUME PrintT(Label(TRUE)) /\ Print(Label(TRUE), TRUE) /\ Assert(TRUE, Label(TRUE))
Init == n = 0
Next == n' = (n + 1) % Inner!Size /\ PickSuccessor(n < 5)
====
---- CONFIG AcceptedByTlc ----
INIT Init NEXT Next ALIAS Gone
====
