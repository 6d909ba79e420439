\* expect verdict: invariant
\* expect trace: 2
\* No character is spelled in the spec, so all are made at run time.
---- MODULE StringIsFoundAsItsCharacters ----
EXTENDS SequencesExt
VARIABLE word
Init == word = "to"
Next == word' = "no"
Inv == <<1, Reverse(word)>> \notin {<<1, "on">>, <<2, "up">>}
====
---- CONFIG StringIsFoundAsItsCharacters ----
INIT Init NEXT Next INVARIANT Inv
====
