---- MODULE Bitwise ----
LOCAL INSTANCE Integers

a & b == CHOOSE x : TRUE
a | b == CHOOSE x : TRUE
a ^^ b == CHOOSE x : TRUE
\* Flips the bits up to the highest that is set.
Not(a) == CHOOSE x : TRUE
shiftR(n, pos) == CHOOSE x : TRUE
====
