---- MODULE Statistics ----
EXTENDS Naturals

\* Whether the actual counts may come from the expected proportions. alpha is a decimal number in a string.
ChiSquare(expected, actual, alpha) == CHOOSE x : TRUE
====
