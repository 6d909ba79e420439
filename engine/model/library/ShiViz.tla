---- MODULE ShiViz ----
LOCAL INSTANCE Integers
LOCAL INSTANCE Json
LOCAL INSTANCE TLC
INSTANCE Toolbox

\* The process whose pc changed last, up to a position of the trace.
LOCAL _Mover[at \in Nat] ==
  LET moved == {p \in DOMAIN _TETrace[at].pc : _TETrace[at].pc[p] # _TETrace[at - 1].pc[p]}
  IN CASE at = 1 -> "--" [] moved = {} -> _Mover[at - 1] [] OTHER -> CHOOSE p \in moved : TRUE
Host == _Mover[_TEPosition]
\* How many steps each process has taken.
Clock ==
  LET steps[at \in Nat, p \in DOMAIN _TETrace[1].pc] ==
        IF at = 1 THEN 0 ELSE steps[at - 1, p] + IF _Mover[at] = p THEN 1 ELSE 0
  IN ToJsonObject([p \in DOMAIN _TETrace[1].pc |-> steps[_TEPosition, p]])
====
