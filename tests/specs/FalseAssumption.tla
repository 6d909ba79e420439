\* expect verdict: assumption
\* expect exit: 10
---- MODULE FalseAssumption ----
EXTENDS Naturals
CONSTANT N
ASSUME N > 1
====
---- CONFIG FalseAssumption ----
CONSTANT N = 1
====
