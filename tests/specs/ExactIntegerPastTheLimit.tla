\* expect verdict: error
\* expect exit: 75
\* expect error: more than 4194304 bits
---- MODULE ExactIntegerPastTheLimit ----
EXTENDS Naturals
VARIABLE n
Init == n = 9
Next == n' = 9^n
====
---- CONFIG ExactIntegerPastTheLimit ----
INIT Init NEXT Next
====
