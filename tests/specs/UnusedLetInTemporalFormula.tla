\* expect verdict: ok
\* expect distinct: 1
\* TLC evaluates the ratio, though nothing uses it, and fails.
---- MODULE UnusedLetInTemporalFormula ----
EXTENDS Naturals
VARIABLE n
Init == n = 0
Next == n' = n
Prop == <>((LET zero == 0  ratio == 6 \div zero IN zero # 0 => ratio > 1) /\ [](n = 0))
====
---- CONFIG UnusedLetInTemporalFormula ----
INIT Init NEXT Next PROPERTY Prop
====
