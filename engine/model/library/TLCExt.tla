---- MODULE TLCExt ----
LOCAL INSTANCE TLC
LOCAL INSTANCE Integers
AssertEq(a, b) == CHOOSE x : TRUE
AssertError(err, exp) == CHOOSE x : TRUE
TLCGetOrDefault(key, default) == CHOOSE x : TRUE
TLCGetAndSet(key, Op(_, _), val, default) ==
    LET before == TLCGetOrDefault(key, default)
    IN  CHOOSE old \in {before} : TLCSet(key, Op(old, val))
Trace == CHOOSE x : TRUE
CounterExample == CHOOSE x : TRUE
ToTrace(CE) == CHOOSE x : TRUE
TLCModelValue(str) == CHOOSE x : TRUE
TLCDefer(expression) == CHOOSE x : TRUE
TLCNoOp(val) == val
PickSuccessor(exp) == CHOOSE x : TRUE
TLCCache(expression, closure) == CHOOSE x : TRUE
TLCFP(val) == CHOOSE x : TRUE
TLCEvalDefinition(name) == CHOOSE x : TRUE
====
