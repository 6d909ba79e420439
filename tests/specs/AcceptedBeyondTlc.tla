\* expect verdict: ok
\* expect distinct: 6
---- MODULE AcceptedBeyondTlc ----
EXTENDS Naturals, Functions, TLC
(* --algorithm Roll {
  variables marks = [id \in {1, 5} |-> 0];
  macro Mark(by) { marks[self] := by }
  process (one \in {1}) { a: Mark(self) }
  process (other = 2 + 3) variable me = self * 2; {
    b: Mark(me + self);
    c: with (self \in {7}) { assert self = 7 };
       assert \E self \in {0} : self = 0
  }
} *)
Marked == marks[5] \in {0, 15}
Unused == 0.5
ASSUME AntiFunction(<<"a", "b", "a">>) = [a |-> 1, b |-> 2]
====
---- CONFIG AcceptedBeyondTlc ----
SPECIFICATION Spec INVARIANT Marked
====
