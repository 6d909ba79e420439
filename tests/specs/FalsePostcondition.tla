\* expect verdict: assumption
\* expect violated: Post
\* expect exit: 10
---- MODULE FalsePostcondition ----
EXTENDS Naturals, TLC
VARIABLE x
Init == x = 0
Next == x' = (x + 1) % 3
Post == TLCGet("stats").diameter = 4
====
---- CONFIG FalsePostcondition ----
INIT Init NEXT Next POSTCONDITION Post
====
