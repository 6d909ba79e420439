\* expect verdict: error
\* expect exit: 150
\* expect error: Nxet
\* expect stderr: Next == Nxet
---- MODULE UnknownName ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == Nxet
====
---- CONFIG UnknownName ----
INIT Init NEXT Next
====
