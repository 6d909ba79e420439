---- MODULE Drafts ----
(* Editors copy a page, change their drafts and publish them. Most steps write many cells that they do not test. *)
EXTENDS Naturals, FiniteSets, TLC
CONSTANTS Editors, Lines
VARIABLES page, open, draft, touched, stamp, notes
vars == <<page, open, draft, touched, stamp, notes>>

Blank == [l \in Lines |-> 0]
Init == /\ page = Blank /\ open = {} /\ notes = {}
        /\ draft = [e \in Editors |-> Blank] /\ touched = [e \in Editors |-> {}]
        /\ stamp = [size |-> 0, last |-> 0]

Begin(e) == /\ e \notin open /\ draft' = [draft EXCEPT ![e] = page] /\ open' = open \cup {e}
            /\ UNCHANGED <<page, touched, stamp, notes>>
Edit(e) == \E l \in Lines : /\ draft' = [draft EXCEPT ![e][l] = (@ + 1) % 3]
                            /\ touched' = [touched EXCEPT ![e] = @ \cup {l}]
                            /\ UNCHANGED <<page, open, stamp, notes>>
Close(e) == /\ open' = open \ {e} /\ draft' = [draft EXCEPT ![e] = Blank]
            /\ touched' = [o \in Editors |-> IF o \in open' THEN touched[o] ELSE {}]
Publish(e) == /\ page' = [l \in Lines |-> IF l \in touched[e] THEN draft[e][l] ELSE page[l]]
              /\ Close(e)
              /\ page' # page
              /\ \E last \in {0, page'[1]} : stamp' = [size |-> Cardinality(touched[e]), last |-> last]
              /\ notes' = IF page[1] = 2 THEN {[by |-> e]} ELSE notes
Forget(e) == /\ Close(e)
             /\ stamp' = IF touched[e] = {} THEN stamp ELSE [stamp EXCEPT !.size = 0, !.last = 0]
             /\ \E note \in notes : notes' = notes \ {note}
             /\ UNCHANGED page
Next == \E e \in Editors : Begin(e) \/ (e \in open /\ (Edit(e) \/ Publish(e) \/ Forget(e)))
Divide == \E e \in open : /\ page' = [l \in Lines |-> (2 \div (4 - draft[e][l] - page[l])) % 3]
                          /\ Close(e) /\ UNCHANGED <<stamp, notes>>
Risky == Next \/ Divide

Typed == /\ page \in [Lines -> 0..2] /\ draft \in [Editors -> [Lines -> 0..2]]
         /\ stamp \in [size : 0..2, last : 0..2] /\ open \subseteq Editors
Clean == \A e \in Editors \ open : draft[e] = Blank /\ touched[e] = {}
Modest == stamp \in [size : 0..2, last : 0..1]
Unsigned == \A note \in notes : \A l \in Lines : draft[note.by][l] + stamp.last < 4
Low == page \in [Lines -> 0..1]
Even == page[1] + page[2] < 4
Alike == Permutations(Editors)
Seen == <<page, [open |-> open, draft |-> draft], touched, notes>>
====
