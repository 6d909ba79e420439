---- MODULE Odd ----
\* Formulas that invite a shortcut which is wrong for them.
EXTENDS Integers, FiniteSets
VARIABLES x, y
vars == <<x, y>>

\* The empty string equals the empty tuple, so x' = x holds of a step that changes x's cell.
Respell == y' = 1 - y /\ x' = IF y = 0 THEN <<>> ELSE ""
Spelling == x = "" /\ y = 0 /\ [][Respell]_vars /\ WF_y(Respell)
Rests == ~[]<><<y' = 1 - y /\ x' = x>>_y

\* The division fails on a step that y' = y rules out.
Flip == (y = 0 /\ y' = 1 /\ x' = x) \/ (y = 1 /\ x' = 1 - x /\ y' = y)
Flipping == x = 0 /\ y = 0 /\ [][Flip]_vars /\ WF_vars(Flip)
Divides == []<><<1 \div (1 - y' + y) = 1 /\ x' = 1 - x /\ y' = y>>_vars

\* Two numbers are only looked for in the set. On one a filter would never end, and on the other it would warn.
Empty == x = {} /\ y = 1
Add == y < 4 /\ 2000000000 \notin x /\ 0 \notin x /\ x' = x \cup {y} /\ y' = y + 1
Slow == Cardinality({k \in x : \A i, j \in 1..k : i + j > 1}) <= 3
Warns == Cardinality({k \in x : [<<0, 0, 0>> EXCEPT ![k] = 1][1] = 1}) <= 1
====
