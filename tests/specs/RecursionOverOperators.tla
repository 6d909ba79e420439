\* expect verdict: ok
\* expect distinct: 9
\* flags: --memory 200MiB
---- MODULE RecursionOverOperators ----
EXTENDS Naturals, Sequences
VARIABLES row, turn
RECURSIVE Keep(_, _), Sieve(_, _), Even(_, _), Odd(_, _), Any(_, _)
Keep(P(_), s) == CASE s = <<>> -> s [] P(Head(s)) -> <<Head(s)>> \o Keep(P, Tail(s)) [] OTHER -> Keep(P, Tail(s))
\* Each round makes a new operator from the last.
Sieve(P(_), s) ==
  CASE s = <<>> -> SelectSeq(<<7, 8, 9>>, P)
    [] P(Head(s)) -> <<Head(s)>> \o Sieve(LAMBDA n : P(n) /\ n % Head(s) # 0, Tail(s))
    [] OTHER -> Sieve(P, Tail(s))
Even(F(_, _), n) == IF n = 0 THEN F(0, 1) ELSE Odd(LAMBDA a, b : F(a + n, b), n - 1)
Odd(F(_, _), n) == IF n = 0 THEN F(0, 1) ELSE Even(LAMBDA a, b : F(a, b + turn), n - 1)
Any(A(_), n) == n > 0 /\ (A(n) \/ Any(A, n - 1))
Init == row = <<2, 3, 4>> /\ turn = 0
Next == Any(LAMBDA n : row' = Keep(LAMBDA v : v # n, row) /\ turn' = IF row = <<>> THEN 1 ELSE 0, 4)
Primes == Len(row) = 3 => Sieve(LAMBDA n : n > turn, row) = <<2, 3, 7>>
Sums == Even(+, 2 + turn) = IF turn = 0 THEN 3 ELSE 6
====
---- CONFIG RecursionOverOperators ----
INIT Init NEXT Next INVARIANTS Primes Sums
====
