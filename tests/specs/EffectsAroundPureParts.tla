\* expect verdict: error
\* expect exit: 75
\* expect error: not in its domain
\* expect trace: 4
---- MODULE EffectsAroundPureParts ----
EXTENDS Naturals, Sequences, TLC, SequencesExt
VARIABLE n
Weights == <<5, 6, 7>>
Init == n = 0
Next == TLCGet("level") < 9 /\ n' = n + FoldLeft(LAMBDA sum, k : sum + Weights[k + n] \div 5, 0, <<1>>)
====
---- CONFIG EffectsAroundPureParts ----
INIT Init NEXT Next
====
