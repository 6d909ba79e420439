---- MODULE Naturals ----
Nat == CHOOSE x : TRUE
a + b == CHOOSE x : TRUE
a - b == CHOOSE x : TRUE
a * b == CHOOSE x : TRUE
a ^ b == CHOOSE x : TRUE
a < b == CHOOSE x : TRUE
a > b == CHOOSE x : TRUE
a \leq b == CHOOSE x : TRUE
a \geq b == CHOOSE x : TRUE
a % b == CHOOSE x : TRUE
a \div b == CHOOSE x : TRUE
a .. b == CHOOSE x : TRUE
====
