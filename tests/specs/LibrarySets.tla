\* expect verdict: ok
---- MODULE LibrarySets ----
EXTENDS FiniteSetsExt, Sequences, TLC

ASSUME FoldSet(LAMBDA e, s : Append(s, e), <<>>, {3, 1, 2}) = <<1, 2, 3>>
ASSUME MapThenFoldSet(LAMBDA e, s : Append(s, e), <<>>, LAMBDA e : 2 * e, Min, 1..3) = <<6, 4, 2>>
ASSUME FoldFunction(LAMBDA e, s : Append(s, e), <<>>, (5 :> "p") @@ (2 :> "q")) = <<"q", "p">>
ASSUME FoldFunctionOnSet(+, 0, [n \in Nat |-> n * n], {2, 3}) = 13
ASSUME SumSet(1..100) = 5050 /\ ProductSet({2, 3, 7}) = 42 /\ MapThenSumSet(LAMBDA n : n % 2, 1..5) = 3
ASSUME SumFunction(<<4, 4>>) = 8 /\ ReduceSet(-, {1, 5}, 0) = 4
ASSUME Max({-4, 9, 2}) = 9 /\ Min({-4, 9, 2}) = -4 /\ Max(3..70) = 70
ASSUME Quantify(1..9, LAMBDA n : n % 3 = 0) = 3
ASSUME kSubset(2, 1..3) = {{1, 2}, {1, 3}, {2, 3}} /\ kSubset(0, {}) = {{}} /\ kSubset(4, 1..3) = {}
ASSUME Cardinality(kSubset(2, 1..30)) = 435
ASSUME Choices({{1, 2}, {2, 3}}) = {{2}, {1, 2}, {1, 3}, {2, 3}} /\ Choices({}) = {{}}
ASSUME SymDiff(1..3, 2..4) = {1, 4} /\ ChooseUnique(1..5, LAMBDA n : n * n = 9) = 3
ASSUME Range([a |-> 1, b |-> 1]) = {1} /\ RestrictValues(<<7, 1, 8>>, LAMBDA n : n > 1) = (1 :> 7) @@ (3 :> 8)
ASSUME IsInjective(<<1, 2>>) /\ ~IsInjective([n \in 1..50 |-> n % 49])
ASSUME AntiFunction(<<"p", "q">>) = [p |-> 1, q |-> 2] /\ Inverse(<<5, 6>>, 1..2, 6..7) = (6 :> 2) @@ (7 :> 1)
ASSUME Cardinality(Bijection(1..3, 4..6)) = 6 /\ ExistsSurjection(1..3, 1..2) /\ ~ExistsInjection(1..3, 1..2)
====
---- CONFIG LibrarySets ----
====
