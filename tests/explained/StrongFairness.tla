---- MODULE StrongFairness ----
\* A car can cross only on green, and weak fairness lets it miss every one.
VARIABLES light, waiting
vars == <<light, waiting>>
Cars == {"van"}
Init == light = "red" /\ waiting = Cars
Switch == light' = (IF light = "red" THEN "green" ELSE "red") /\ UNCHANGED waiting
Cross(c) == light = "green" /\ c \in waiting /\ waiting' = waiting \ {c} /\ UNCHANGED light
Next == Switch \/ \E c \in Cars : Cross(c)
Spec == Init /\ [][Next]_vars /\ WF_vars(Switch) /\ \A c \in Cars : WF_vars(Cross(c))
Served == \A c \in Cars : c \in waiting ~> c \notin waiting
====
---- CONFIG StrongFairness ----
SPECIFICATION Spec PROPERTY Served
====
