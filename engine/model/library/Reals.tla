---- MODULE Reals ----
EXTENDS Integers
Real == CHOOSE x : TRUE
a / b == CHOOSE x : TRUE
Infinity == CHOOSE x : TRUE
====
