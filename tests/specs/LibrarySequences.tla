\* expect verdict: ok
---- MODULE LibrarySequences ----
EXTENDS SequencesExt

Even(n) == n % 2 = 0
ASSUME SetToSeq({3, 1}) = <<1, 3>> /\ SetToSeqs({1, 2}) = {<<1, 2>>, <<2, 1>>} /\ SetToSeqs({}) = {<<>>}
ASSUME SetToSortSeq(1..3, >) = <<3, 2, 1>> /\ ToSet(<<2, 2>>) = {2} /\ ToBag(<<"p", "q", "p">>) = [p |-> 2, q |-> 1]
ASSUME FoldLeft(-, 0, <<1, 2>>) = -3 /\ FoldRight(-, <<1, 2>>, 0) = -1 /\ FoldSeq(-, 0, <<1, 2>>) = 1
ASSUME FoldLeftDomain(Append, <<>>, <<7, 7>>) = <<1, 2>> /\ FoldRightDomain(Snoc, <<7, 7>>, <<>>) = <<2, 1>>
ASSUME SelectInSeq(<<1, 2, 4>>, Even) = 2 /\ SelectLastInSeq(<<1, 2, 4>>, Even) = 3 /\ SelectInSeq(<<1>>, Even) = 0
ASSUME SelectInSubSeq(<<2, 1, 4>>, 2, 3, Even) = 3 /\ SelectLastInSubSeq(<<2, 1, 4>>, 1, 2, Even) = 1
ASSUME RemoveFirst(<<1, 2, 1>>, 1) = <<2, 1>> /\ RemoveFirstMatch(<<1, 2, 4>>, Even) = <<1, 4>>
ASSUME InsertAt(<<1, 3>>, 2, 2) = <<1, 2, 3>> /\ RemoveAt(<<1, 2>>, 1) = <<2>> /\ Front(<<>>) = <<>>
ASSUME Contains(<<1, 2>>, 2) /\ IsPrefix("ab", "abc") /\ ~IsStrictPrefix(<<1>>, <<1>>) /\ IsSuffix(<<2>>, <<1, 2>>)
ASSUME LongestCommonPrefix({"trawl", "tram", "trace"}) = "tra" /\ CommonPrefixes({<<1, 2>>, <<1>>}) = {<<>>, <<1>>}
ASSUME Suffixes(<<1, 2>>) = {<<>>, <<2>>, <<1, 2>>} /\ AllSubSeqs(<<1, 2, 3>>) \ SubSeqs(<<1, 2, 3>>) = {<<1, 3>>}
ASSUME FlattenSeq(<<"a", "b">>) = "ab" /\ Zip(<<1, 2>>, <<3>>) = <<(<<1, 3>>)>>
ASSUME FlattenSeq(Interleave(<<1, 2>>, <<3, 4>>)) = <<1, 3, 2, 4>> /\ IndexFirstSubSeq(<<2>>, <<1, 2, 2>>) = 2
ASSUME ReplaceAllSubSeqs("-", "aa", "aaaba") = "-aba" /\ ReplaceAllSubSeqs("-", "", "ab") = "-a-b"
ASSUME ReplaceFirstSubSeq(<<0>>, <<1>>, <<2, 1, 1>>) = <<2, 0, 1>>
====
---- CONFIG LibrarySequences ----
====
