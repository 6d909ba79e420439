\* expect verdict: ok
\* expect distinct: 3
---- MODULE EnabledWithFreeVariables ----
EXTENDS Integers, Sequences, FiniteSets, FiniteSetsExt, TLC
VARIABLES n, marks
vars == <<n, marks>>
Init == n = 0 /\ marks = <<0, 0>>
Count == n < 2 /\ n' = n + 1
Next == Count /\ UNCHANGED marks
Inv == /\ (ENABLED <<Count>>_vars) <=> n < 2
       /\ ENABLED <<n' = n>>_vars
       /\ ENABLED <<n' = n>>_(n + marks[2])
       /\ (ENABLED (n > 0 /\ UNCHANGED (n * marks[1]))) <=> n > 0
       /\ ENABLED (n' \in Nat /\ n' > n + 40)
       /\ ~ENABLED (n' < 0 /\ n' \in 0..n)
       /\ ENABLED (marks'[1] = 7)
       /\ ENABLED (marks' \in Seq(Nat) /\ Len(marks') > Len(marks))
       /\ ENABLED (\E k \in 1..3 : n' + k = 70)
       /\ (ENABLED (n' * n' > n /\ n > 1)) <=> n > 1
       /\ (ENABLED (UNCHANGED (n \div 2) /\ n # 1)) <=> n # 1
       /\ (ENABLED (n' \in Nat /\ n' < n)) <=> n > 0
       /\ (ENABLED (n' > n /\ n' < 3 /\ n' \notin {2})) <=> n = 0
       /\ (ENABLED (marks'[1] > 0 /\ n' >= n /\ (n' < 0 \/ n' <= 1))) <=> n < 2
       /\ (ENABLED (\E k \in 1..2 : n' * k > 0 /\ n > k)) <=> n > 1
       /\ (ENABLED ((n' * n' > 0 /\ n = 1) \/ (marks'[1] > 0 /\ n = 2))) <=> n > 0
       /\ (ENABLED (LET k == n + 1 IN IF n = 0 THEN n' * k > k /\ k > 1 ELSE n' * k > k)) <=> n > 0
       /\ ENABLED (n' \notin Int) /\ ~ENABLED (n' # n')
Spec == Init /\ [][Next]_vars /\ WF_vars(Count)
Ends == <>(n = 2)
====
---- CONFIG EnabledWithFreeVariables ----
SPECIFICATION Spec INVARIANT Inv PROPERTY Ends CHECK_DEADLOCK FALSE
====
