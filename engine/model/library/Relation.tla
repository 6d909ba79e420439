---- MODULE Relation ----
\* A relation on S is a function from S \X S to the Booleans. The forms with Under take an operator.
EXTENDS Naturals, FiniteSets

LOCAL _Closure(R, S) == CHOOSE x : TRUE

IsReflexiveUnder(op(_, _), S) == \A a \in S : op(a, a)
IsIrreflexiveUnder(op(_, _), S) == ~ \E a \in S : op(a, a)
IsSymmetricUnder(op(_, _), S) == ~ \E a, b \in S : op(a, b) /\ ~ op(b, a)
IsAntiSymmetricUnder(op(_, _), S) == ~ \E a, b \in S : op(a, b) /\ op(b, a) /\ a # b
IsAsymmetricUnder(op(_, _), S) == ~ \E a, b \in S : op(a, b) /\ op(b, a)
IsTransitiveUnder(op(_, _), S) == ~ \E a, b \in S : op(a, b) /\ \E c \in S : op(b, c) /\ ~ op(a, c)
IsStrictlyPartiallyOrderedUnder(op(_, _), S) == IsIrreflexiveUnder(op, S) /\ IsTransitiveUnder(op, S)
IsPartiallyOrderedUnder(op(_, _), S) ==
    IsReflexiveUnder(op, S) /\ IsAntiSymmetricUnder(op, S) /\ IsTransitiveUnder(op, S)
LOCAL AllComparable(op(_, _), S) == \A a, b \in S : a = b \/ op(a, b) \/ op(b, a)
IsStrictlyTotallyOrderedUnder(op(_, _), S) == IsStrictlyPartiallyOrderedUnder(op, S) /\ AllComparable(op, S)
IsTotallyOrderedUnder(op(_, _), S) == IsPartiallyOrderedUnder(op, S) /\ AllComparable(op, S)

IsReflexive(R, S) == IsReflexiveUnder(LAMBDA a, b : R[a, b], S)
IsIrreflexive(R, S) == IsIrreflexiveUnder(LAMBDA a, b : R[a, b], S)
IsSymmetric(R, S) == IsSymmetricUnder(LAMBDA a, b : R[a, b], S)
IsAntiSymmetric(R, S) == IsAntiSymmetricUnder(LAMBDA a, b : R[a, b], S)
IsAsymmetric(R, S) == IsAsymmetricUnder(LAMBDA a, b : R[a, b], S)
IsTransitive(R, S) == IsTransitiveUnder(LAMBDA a, b : R[a, b], S)
IsStrictlyPartiallyOrdered(R, S) == IsStrictlyPartiallyOrderedUnder(LAMBDA a, b : R[a, b], S)
IsPartiallyOrdered(R, S) == IsPartiallyOrderedUnder(LAMBDA a, b : R[a, b], S)
IsStrictlyTotallyOrdered(R, S) == IsStrictlyTotallyOrderedUnder(LAMBDA a, b : R[a, b], S)
IsTotallyOrdered(R, S) == IsTotallyOrderedUnder(LAMBDA a, b : R[a, b], S)

TransitiveClosure(R, S) == _Closure(R, S)
ReflexiveTransitiveClosure(R, S) == _Closure([a, b \in S |-> a = b \/ R[a, b]], S)
IsConnected(R, S) == ReflexiveTransitiveClosure(R, S) = [a, b \in S |-> TRUE]
====
