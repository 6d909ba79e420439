---- MODULE Instance ----
EXTENDS Naturals
VARIABLES full, empty
Init == full = {} /\ empty = {1, 2}
Next == \E x \in empty : full' = full \cup {x} /\ empty' = IF x = 2 THEN empty ELSE empty \ {x}
Bins == INSTANCE Partition WITH left <- full, right <- empty \cup {9}, Spare <- 9
Inv == Bins!Apart
====
---- MODULE Partition ----
CONSTANT Spare
VARIABLES left, right
Apart == LET both == left \cap right
         IN  \/ both = {}
             \/ \A x \in both : x = Spare
====
---- CONFIG Instance ----
INIT Init NEXT Next INVARIANT Inv
====
