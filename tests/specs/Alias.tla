\* expect verdict: invariant
\* expect trace: 3
\* expect last: double = 4
---- MODULE Alias ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = x + 1
Inv == x < 2
Shown == [x |-> x, double |-> 2 * x]
====
---- CONFIG Alias ----
INIT Init NEXT Next INVARIANT Inv ALIAS Shown
====
