//! The forms from which expressions are drawn, by the type of their result.
//!
//! `$X` is an expression of the type `X`, and `?X` is one that also sees the names `#t` and `#u`.
//! The types are `I`nteger, `B`oolean, `W`ord, `M`odel value, the `R`esult, its element type `T` and any
//! other type `U`; `S` and `V` are sets of `T` and `U`, `Q` and `P` sequences of them, `N` is a set of
//! integers, and `F`, `G` and `H` are a function, a record and a pair with `R` in them.
//! `#n` is one more fresh name. A form that starts with `!` fails for some operands.

/// A definition that fails only where it is not used.
pub const UNUSED_FAILURE: &str = "LET #n == $I  #nk == 6 \\div #n IN IF #n # 0 /\\ #nk > 1 THEN $R ELSE $R";

pub const ANY: &[&str] = &[
    "IF $B THEN $R ELSE $R",
    "CASE $B -> $R [] $B -> $R [] OTHER -> $R",
    "!CASE $B -> $R [] $B -> $R",
    "LET #u == $U IN ?R",
    "LET #n(#u) == ?R IN #n($U)",
    "LET #n(#u) == ?R IN IF $B THEN #n($U) ELSE #n($U)",
    "Apply(LAMBDA #u : ?R, $U)",
    "First($R, $U)",
    "First($R, 1 \\div 0)",
    "Repeat(LAMBDA #n : IF $B THEN #n ELSE $R, $R, $I % 3)",
    "LET RECURSIVE #n(_, _) #n(#nk, #u) == IF #nk < 1 THEN ?R ELSE #n(#nk - 1, #u) IN #n($I % 3, $U)",
    "LET #n[#nk \\in 0..2] == IF #nk = 0 THEN $R ELSE #n[#nk - 1] IN #n[$I % 3]",
    "$F[$M]",
    "$G.q",
    "$H[2]",
    "[#n \\in Nat |-> $R][$I % 5]",
    "[#n, #nk \\in 0..1 |-> $R][$I % 2, 1]",
    "![#u \\in $V |-> ?R][$U]",
    "CHOOSE #n \\in {$R, $R} : TRUE",
    "FoldLeft(LAMBDA #n, #u : IF ?B THEN #n ELSE ?R, $R, $P)",
    "FoldSet(LAMBDA #u, #n : IF ?B THEN #n ELSE ?R, $R, $V)",
    "!Head(<<$R>> \\o $P)",
    "!<<$R, $R>>[$I]",
    "TLCEval($R)",
    "[[#n \\in {0, 2, 7} |-> $G] EXCEPT ![2].q = $R, ![7].p = @ + 1][2].q",
    // In a tuple, as TLC overlooks the EXCEPT if this is a conjunct of an action.
    "<<[[#n \\in Int |-> $R] EXCEPT ![$I] = $R][$I]>>[1]",
    "[<<#n, #nk>> \\in (0..1) \\X Nodes |-> IF #nk = $M THEN $R ELSE $R][<<$I % 2, $M>>]",
    "LET #n(#nf(_)) == #nf($U) IN #n(LAMBDA #u : ?R)",
    "LET #u == $U  #n == ?R IN IF ?B THEN #n ELSE ?R",
    UNUSED_FAILURE,
    "LET #n == $Q IN IF #n # <<>> /\\ Head(#n) = $T THEN $R ELSE $R",
    "(CHOOSE #n \\in {[p |-> $I], $G} : \"q\" \\in DOMAIN #n).q",
];

pub const INTEGER: &[&str] = &[
    "$I + $I",
    "$I + 1",
    "$I - $I",
    "$I * $I",
    "-$I",
    "$I % 3",
    "$I \\div 2",
    "!$I \\div $I",
    "!$I % $I",
    "!$I ^ $I",
    "!2147483646 + $I",
    "!$I * 1073741824",
    "Cardinality($V)",
    "Len($P)",
    "Len($W \\o $W)",
    "!Len(Tail($W))",
    "$G.p",
    "Total($N)",
    "SumSet($N)",
    "!Max($N)",
    "Min($N \\cup {$I})",
    "!CHOOSE #n \\in $N : #n > $I",
    "Quantify($V, LAMBDA #u : ?B)",
    "Cardinality({#u \\in $V : ?B})",
    "SelectInSeq($P, LAMBDA #u : ?B)",
    "BagCardinality(SetToBag($V) (+) ToBag($P))",
    "CopiesIn($U, ToBag($P) (-) SetToBag($V))",
    "Cardinality([$N \\cap 0..2 -> BOOLEAN])",
    "Cardinality($V \\X $N)",
];

pub const BOOLEAN: &[&str] = &[
    "$B /\\ $B",
    "$B \\/ $B",
    "$B => $B",
    "$B <=> $B",
    "~$B",
    "$I < $I",
    "$I <= $I",
    "$I > $I",
    "$I >= $I",
    "$I = $I",
    "$U = $U",
    "$U # $U",
    "$M = $U",
    "$U \\in $V",
    "$U \\notin $V",
    "$V \\subseteq $V",
    "$V = {}",
    "\\A #u \\in $V : ?B",
    "\\E #u \\in $V : ?B",
    "\\E #u, #n \\in $V : #u # #n /\\ ?B",
    "\\A <<#u, #n>> \\in $V \\X $N : #n > 0 \\/ ?B",
    "$I \\in Nat",
    "$I \\in Int \\ $N",
    "$I \\in {#n \\in Nat : #n < $I}",
    "$N \\subseteq Nat",
    "$V \\in SUBSET $V",
    "$P \\in Seq($V)",
    "$P \\in [1..2 -> $V]",
    "$F \\in [Nodes -> BOOLEAN]",
    "$G \\in [p : Nat, q : {$B}]",
    "$H \\in $N \\X BOOLEAN",
    "$U \\in $V \\cup $V",
    "$I \\in DOMAIN $P",
    "$W \\in STRING",
    "$G \\in [p : $N] \\cup [p : $N, q : BOOLEAN]",
    "$F \\in [{$M, $M} -> BOOLEAN]",
    "$P \\in UNION {[1..#n -> $V] : #n \\in 0..2}",
    "{$N} \\subseteq SUBSET (Nat \\ {$I})",
    "$V \\cap $V = {}",
    "\\E #n \\in $N : #n = $I",
    "\\A #n \\in $N \\ {0} : 6 % (#n * #n) > $I",
    "\\E #n \\in SUBSET ($N \\cap 0..3) : Cardinality(#n) = $I",
    "$U \\in {?U : #u \\in $V}",
    "$U \\in {#u \\in $V : ?B}",
    "$U \\in {$U, $U}",
    "$I \\in $I..$I",
    "<<$U, $I>> = <<$U, $I>>",
    "!$U \\in Nat",
    "IsFiniteSet($V)",
    "IsPrefix($P, $P)",
    "IsStrictSuffix($P, $P)",
    "Contains($P, $U)",
    "IsInjective($P)",
    "ToBag($P) \\sqsubseteq ToBag($P)",
    "!Assert($B, \"no\")",
];

pub const SET: &[&str] = &[
    "{$T}",
    "{$T, $T, $T}",
    "$S \\cup $S",
    "$S \\cup {$T}",
    "$S \\cap $S",
    "$S \\ $S",
    "$S \\ {$T}",
    "{#t \\in $S : ?B}",
    "{?T : #u \\in $V}",
    "{?T : #t \\in $S, #u \\in $V}",
    "UNION {$S, $S}",
    "UNION {?S : #u \\in $V}",
    "DOMAIN [#t \\in $S |-> ?U]",
    "DOMAIN ($T :> 1 @@ $T :> 2)",
    "Range($Q)",
    "SymDiff($S, $S)",
];

pub const SEQUENCE: &[&str] = &[
    "<<$T, $T>>",
    "Append($Q, $T)",
    "$Q \\o $Q",
    "!Tail($Q)",
    "Tail(Append($Q, $T))",
    "!SubSeq($Q, $I, $I)",
    "SelectSeq($Q, LAMBDA #t : ?B)",
    "[#n \\in 1..($I % 4) |-> $T]",
    "[$Q EXCEPT ![$I] = $T]",
    "[$Q EXCEPT ![1] = $T, ![2] = @]",
    "(1 :> $T) @@ $Q",
    "SetToSeq($S)",
    "Reverse($Q)",
    "Front($Q)",
    "RemoveFirst($Q, $T)",
    "!InsertAt($Q, $I, $T)",
    "FlattenSeq(<<$Q, $Q>>)",
];

pub const FUNCTION: &[&str] = &[
    "[#n \\in Nodes |-> IF #n = $M THEN $T ELSE $T]",
    "[$R EXCEPT ![$M] = $T]",
    "[$R EXCEPT ![$M] = IF $B THEN @ ELSE $T, ![$M] = $T]",
    "($M :> $T) @@ $R",
    "$R @@ $R",
];

pub const RECORD: &[&str] = &[
    "[p |-> $I, q |-> $T]",
    "[q |-> $T, p |-> $I]",
    "[$R EXCEPT !.p = @ + $I]",
    "[$R EXCEPT !.q = $T, !.p = $I]",
    "[$R EXCEPT !.absent = 1]",
    "[[p |-> $R] EXCEPT !.p.q = $T].p",
    "(\"q\" :> $T) @@ $R",
    "[#n \\in {\"p\", \"q\"} |-> IF #n = \"p\" THEN $I ELSE $T]",
];

pub const PAIR: &[&str] = &["<<$I, $T>>", "[$R EXCEPT ![2] = $T]", "Append(<<$I>>, $T)"];

/// What the forms need, after `EXTENDS`.
pub const PRELUDE: &str = "\
CONSTANTS m1, m2, m3
Nodes == {m1, m2, m3}
Apply(Op(_), a) == Op(a)
First(a, b) == a
Repeat(Op(_), a, k) == IF k = 0 THEN a ELSE IF k = 1 THEN Op(a) ELSE Op(Op(a))
RECURSIVE Total(_)
Total(S) == IF S = {} THEN 0 ELSE LET e == Max(S) IN e + Total(S \\ {e})
";
