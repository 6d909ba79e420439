\* expect verdict: error
\* expect exit: 151
\* expect error: Missing
---- MODULE UnknownInvariant ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = x
====
---- CONFIG UnknownInvariant ----
INIT Init NEXT Next INVARIANT Missing
====
