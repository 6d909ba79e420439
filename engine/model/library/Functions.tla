---- MODULE Functions ----
EXTENDS Integers, Folds

LOCAL _Range(f) == CHOOSE x : TRUE

Range(f) == _Range(f)
Restrict(f, S) == [key \in S |-> f[key]]
RestrictDomain(f, Test(_)) == [key \in {k \in DOMAIN f : Test(k)} |-> f[key]]
RestrictValues(f, Test(_)) == [key \in {k \in DOMAIN f : Test(f[k])} |-> f[key]]
IsRestriction(narrow, wide) ==
    DOMAIN narrow \subseteq DOMAIN wide /\ \A key \in DOMAIN narrow : narrow[key] = wide[key]
Pointwise(f, g, T(_, _)) == [key \in DOMAIN f |-> T(f[key], g[key])]

Inverse(f, S, T) ==
    LET images == Range(f) IN [image \in T |-> CHOOSE key \in S : image \notin images \/ f[key] = image]
AntiFunction(f) == CHOOSE x : TRUE
IsInjective(f) == CHOOSE x : TRUE

LOCAL Covers(f, T) == T \subseteq Range(f)
Injection(S, T) == {f \in [S -> T] : IsInjective(f)}
Surjection(S, T) == {f \in [S -> T] : Covers(f, T)}
Bijection(S, T) == {f \in [S -> T] : IsInjective(f) /\ Covers(f, T)}
\* As plain Booleans, so that they do not branch in an action.
ExistsInjection(S, T) == TRUE = \E f \in [S -> T] : IsInjective(f)
ExistsSurjection(S, T) == TRUE = \E f \in [S -> T] : Covers(f, T)
ExistsBijection(S, T) == TRUE = \E f \in [S -> T] : IsInjective(f) /\ Covers(f, T)

FoldFunctionOnSet(op(_, _), base, fun, indices) == CHOOSE x : TRUE
FoldFunction(op(_, _), base, fun) == CHOOSE x : TRUE
SumFunctionOnSet(fun, indices) == FoldFunctionOnSet(LAMBDA term, sum : term + sum, 0, fun, indices)
SumFunction(fun) == FoldFunction(LAMBDA term, sum : term + sum, 0, fun)
====
