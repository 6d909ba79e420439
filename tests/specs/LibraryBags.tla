\* expect verdict: ok
---- MODULE LibraryBags ----
EXTENDS Bags, BagsExt, Integers

B == [p |-> 2, q |-> 1]
ASSUME IsABag(B) /\ ~IsABag(<<0>>) /\ ~IsABag(3) /\ BagCardinality(B) = 3 /\ CopiesIn("r", B) = 0 /\ BagIn("q", B)
ASSUME B (+) SetToBag({"q", "r"}) = [p |-> 2, q |-> 2, r |-> 1] /\ B (-) [p |-> 1, q |-> 5] = [p |-> 1]
ASSUME BagUnion({B, [p |-> 1]}) = [p |-> 3, q |-> 1] /\ BagUnion({}) = EmptyBag /\ BagToSet(B) = {"p", "q"}
ASSUME [p |-> 2] \sqsubseteq B /\ ~([q |-> 2] \sqsubseteq B) /\ BagOfAll(LAMBDA e : 1, B) = <<3>>
ASSUME SubBag([p |-> 2]) = {EmptyBag, [p |-> 1], [p |-> 2]}
ASSUME BagAdd(B, "q").q = 2 /\ BagRemove(B, "q") = [p |-> 2] /\ BagRemoveAll(B, "p") = [q |-> 1]
ASSUME SumBag(<<1, 3>>) = 7 /\ ProductBag(<<1, 3>>) = 8 /\ FoldBag(-, 0, <<2>>) = -2
ASSUME MapThenFoldBag(+, 0, LAMBDA e : 10, LAMBDA S : CHOOSE e \in S : TRUE, B) = 30
====
---- CONFIG LibraryBags ----
====
