---- MODULE Integers ----
EXTENDS Naturals
Int == CHOOSE x : TRUE
-. a == CHOOSE x : TRUE
====
