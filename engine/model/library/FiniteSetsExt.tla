---- MODULE FiniteSetsExt ----
EXTENDS Integers, FiniteSets, Folds, Functions

LOCAL _Max(S) == CHOOSE x : TRUE
LOCAL _Min(S) == CHOOSE x : TRUE
LOCAL _Sum(S) == CHOOSE x : TRUE

FoldSet(op(_, _), base, set) == CHOOSE x : TRUE
ReduceSet(op(_, _), set, acc) == FoldSet(op, acc, set)
SumSet(set) == _Sum(set)
ProductSet(set) == FoldSet(LAMBDA factor, product : factor * product, 1, set)
MapThenSumSet(op(_), set) == FoldSet(LAMBDA element, sum : op(element) + sum, 0, set)
Max(S) == _Max(S)
Min(S) == _Min(S)

FlattenSet(S) == UNION S
SymDiff(A, B) == (A \ B) \cup (B \ A)
Quantify(S, P(_)) == CHOOSE x : TRUE
kSubset(k, S) == CHOOSE x : TRUE
\* Every set that results from picking one element out of each of the sets.
Choices(Sets) == FoldSet(LAMBDA S, picks : {pick \cup {e} : pick \in picks, e \in S}, {{}}, Sets)
ChooseUnique(S, P(_)) == LET matches == {e \in S : P(e)} IN CHOOSE e \in matches : matches = {e}
====
