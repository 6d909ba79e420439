\* expect verdict: error
\* expect exit: 75
\* expect trace: 3
\* expect stderr: ErrorInNext.tla:9:
---- MODULE ErrorInNext ----
EXTENDS Naturals
VARIABLE x
Init == x = 0
Next == x' = <<1, 2>>[x + 1]
====
---- CONFIG ErrorInNext ----
INIT Init NEXT Next
====
