\* expect verdict: ok
\* expect distinct: 8
---- MODULE StringsAreSequences ----
EXTENDS Naturals, Sequences, SequencesExt, Functions, TLC
VARIABLE word
ASSUME "täl"[2] = "ä" /\ DOMAIN "cat" = 1..3 /\ DOMAIN "" = {} /\ Head("cat") = "c"
ASSUME Append("ca", "t") = "cat" /\ Append("c", "at") = <<"c", "at">> /\ ToString(<<>> \o "cat") = "\"cat\""
ASSUME SelectSeq("banana", LAMBDA c : c # "a") = "bnn" /\ Range("noon") = {"n", "o"}
ASSUME "" = <<>> /\ "none" # <<1, 2>> /\ Reverse("tac") = "cat" /\ [a |-> Reverse("no")] = [a |-> "on"]
ASSUME Reverse("tac") \in {"dog", "cat"} /\ [on |-> 1][Reverse("no")] = 1
ASSUME "abba" \in Seq({"a", "b"}) /\ "abc" \notin Seq({"a", "b"}) /\ "ab" \in [1..2 -> STRING]
ASSUME Last("cat") = "t" /\ Front("cat") = "ca" /\ Contains("cat", "a") /\ IsSuffix("at", "cat")
ASSUME FoldLeft(LAMBDA all, c : c \o all, "", "cat") = "tac" /\ "at" \in Suffixes("cat")
ASSUME {b \o a : <<a, b>> \in {"no"}} = {"on"}
\* The two forms hash apart, also inside a value that is looked up.
Pairs == {<<1, "on">>, <<2, "up">>, <<3, "">>, <<4, "to">>}
ASSUME <<1, Reverse("no")>> \in Pairs /\ <<3, <<>>>> \in Pairs /\ <<1, Reverse("on")>> \notin Pairs
ASSUME <<1, "on">> \notin Pairs \ {<<1, Reverse("no")>>} /\ {"on", "up"} \ {Reverse("no")} = {"up"}
ASSUME [[p \in Pairs |-> 0] EXCEPT ![<<1, Reverse("no")>>] = 7][<<1, "on">>] = 7
ASSUME {"on"} = {Reverse("no")} /\ {"no"} # {Reverse("no")} /\ Reverse("no") \in STRING
Init == word = "aaa"
Next == \E i \in DOMAIN word : word[i] = "a" /\ word' = [word EXCEPT ![i] = "b"]
\* Costly enough to be cached by the character that it reads.
Cached == (\A i \in 1..50, j \in 1..5 : i + j > 0 /\ word[2] = "a") = (SubSeq(word, 2, 2) = "a")
Typed == word \in STRING
====
---- CONFIG StringsAreSequences ----
INIT Init NEXT Next INVARIANTS Cached Typed CHECK_DEADLOCK FALSE
====
