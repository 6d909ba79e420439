---- MODULE _Possible ----
\* For each name under _POSSIBLE, how often it has held.
_Counts == CHOOSE x : TRUE
====
