\* expect verdict: property
\* expect violated: Grows
\* expect trace: 4
\* expect last: x = 0
\* expect exit: 13
---- MODULE ActionProperty ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = (x + 1) % 3
Grows == [][x' > x]_x
====
---- CONFIG ActionProperty ----
INIT Init NEXT Next PROPERTY Grows
====
