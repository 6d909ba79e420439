\* The spec extends neither Integers nor TLC, whose operators the configuration uses.
\* expect verdict: ok
\* expect distinct: 4
---- MODULE ConfigExpressions ----
EXTENDS Naturals
CONSTANTS N, Low, Span, Path, Limits, Seats, Owner, Huge, Flags, Pick, Sum, Both, Twice(_), Off(_), Table(_), Join(_, _)
VARIABLE taken
ASSUME Low + 2 = 0 /\ Span = {0 - 2, 0 - 1, 0, 1, 2, 3} /\ Path[2] = <<4>> /\ Limits.most = 6 /\ Huge = 2^40
ASSUME Owner[1] \in Seats /\ Owner[2] \notin Seats /\ Flags = {TRUE, FALSE} /\ Pick = "few" /\ Sum = 31 /\ Both
ASSUME Twice(4) = 8 /\ ~Off(1) /\ Table(0 - 1) = <<>> /\ Table(2) = 4 /\ Join({1}, {2}) = 1..2
Init == taken = {}
Next == \E seat \in Seats : taken' = taken \cup {seat}
====
---- CONFIG ConfigExpressions ----
INIT Init
NEXT Next
CONSTANTS
  N = 3  Low=-2  Span = Low..N
  Path=<<"a", <<4>>>>
  Limits = [least |-> -1, most |-> 2 * N]
  Seats = {s1, s2, s3}
  Owner = 1 :> s1
       @@ 2 :> nobody
  Huge = 1099511627776
  Flags <- BOOLEAN
  Pick = IF N = 3 THEN "few" ELSE "many"
  Sum = LET a == \h1E b == 1 IN a + b
  Both <- /\ \A i, j \in 1..N : i + j > 1
          /\ CASE N = 1 -> FALSE [] OTHER -> TRUE
  Twice <- LAMBDA n : 2 * n
  Off <- FALSE
  Table(-1) = <<>>  Table(N - 1) = 4
  Join <- \cup
SYMMETRY Permutations(Seats)
INVARIANTS Cardinality(taken) <= N  nobody \notin taken  TRUE
PROPERTY [][taken \subseteq taken']_<<taken>>
====
