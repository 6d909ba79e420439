\* expect verdict: ok
\* expect distinct: 0
\* expect depth: 0
\* expect stderr: "printed"
---- MODULE OnlyAssumptions ----
EXTENDS TLC
ASSUME PrintT("printed")
====
---- CONFIG OnlyAssumptions ----

====
