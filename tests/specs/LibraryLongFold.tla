\* expect verdict: ok
---- MODULE LibraryLongFold ----
\* The versions of the result add up to far more than one fold may keep.
EXTENDS SequencesExt

Long == [n \in 1..3000 |-> n]
ASSUME FoldLeft(LAMBDA s, n : Append(s, <<n>>), <<>>, Long) = [n \in 1..3000 |-> <<n>>]
====
---- CONFIG LibraryLongFold ----
====
