\* expect verdict: ok
\* expect distinct: 3
\* expect stderr: which SANY refuses
---- MODULE LabelInExcept ----
EXTENDS Naturals
VARIABLE dial
Init == dial = <<0>>
Next == \E i \in {1} : dial' = [dial EXCEPT ![i] = turned(i) :: ((@ + 1) % 3)]
====
---- CONFIG LabelInExcept ----
INIT Init NEXT Next
====
