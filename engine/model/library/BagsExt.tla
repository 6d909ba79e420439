---- MODULE BagsExt ----
LOCAL INSTANCE Bags
LOCAL INSTANCE Integers
LOCAL INSTANCE Folds

BagRemoveAll(B, e) == [kept \in DOMAIN B \ {e} |-> B[kept]]
BagAdd(B, e) == (e :> (IF e \in DOMAIN B THEN B[e] + 1 ELSE 1)) @@ B
BagRemove(B, e) ==
    CASE e \notin DOMAIN B -> B
      [] B[e] = 1 -> BagRemoveAll(B, e)
      [] OTHER -> [B EXCEPT ![e] = @ - 1]

FoldBag(op(_, _), base, B) == CHOOSE x : TRUE
\* The copies of each element are folded from `base`, and so are those results. `choose` has no say.
MapThenFoldBag(op(_, _), base, f(_), choose(_), B) ==
    LET Copies(e) == FoldBag(LAMBDA sofar, copy : op(sofar, f(copy)), base, e :> B[e])
    IN  MapThenFoldSet(op, base, Copies, LAMBDA rest : CHOOSE e \in rest : TRUE, DOMAIN B)
SumBag(B) == FoldBag(LAMBDA sum, term : sum + term, 0, B)
ProductBag(B) == FoldBag(LAMBDA product, factor : product * factor, 1, B)
====
