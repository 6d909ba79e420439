---------------------------- MODULE CheckboxTree ----------------------------
(* A parent checkbox over two leaves whose values load in either order.    *)
(* The parent must show the fold over the leaves that have loaded.         *)
(*                                                                         *)
(* CheckboxTree.cfg passes. CheckboxTreeBug.cfg finds a three-state trace. *)
CONSTANT Leaves
VARIABLES checked,  \* each leaf's value on the server
          loaded,   \* the leaves that have arrived
          display   \* what the parent shows

Show(leaves) ==
    CASE leaves = {}                         -> "loading"
      [] \A l \in leaves : checked[l]        -> "checked"
      [] \A l \in leaves : ~checked[l]       -> "unchecked"
      [] OTHER                               -> "mixed"

Init ==
    /\ checked \in [Leaves -> BOOLEAN]
    /\ loaded = {}
    /\ display = "loading"

Arrive(l) == l \notin loaded /\ loaded' = loaded \cup {l} /\ UNCHANGED checked

Recompute(l) == Arrive(l) /\ display' = Show(loaded \cup {l})

\* The bug: the last arrival overwrites what the others contributed.
Overwrite(l) == Arrive(l) /\ display' = Show({l})

Done == loaded = Leaves /\ UNCHANGED <<checked, loaded, display>>

Next == Done \/ \E l \in Leaves : Recompute(l)
BuggyNext == Done \/ \E l \in Leaves : Overwrite(l)

DisplayIsTheFold == display = Show(loaded)
=============================================================================
