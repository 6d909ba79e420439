---- MODULE TLC ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
LOCAL INSTANCE FiniteSets
Print(out, val) == CHOOSE x : TRUE
PrintT(out) == CHOOSE x : TRUE
Assert(val, out) == CHOOSE x : TRUE
JavaTime == CHOOSE x : TRUE
TLCGet(i) == CHOOSE x : TRUE
TLCSet(i, v) == CHOOSE x : TRUE
d :> e == CHOOSE x : TRUE
f @@ g == CHOOSE x : TRUE
Permutations(S) == CHOOSE x : TRUE
SortSeq(s, Op(_, _)) == CHOOSE x : TRUE
RandomElement(s) == CHOOSE x : TRUE
Any == CHOOSE x : TRUE
ToString(v) == CHOOSE x : TRUE
TLCEval(v) == CHOOSE x : TRUE
====
