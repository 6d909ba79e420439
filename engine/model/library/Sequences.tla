---- MODULE Sequences ----
LOCAL INSTANCE Naturals
Seq(S) == CHOOSE x : TRUE
Len(s) == CHOOSE x : TRUE
s \o t == CHOOSE x : TRUE
Append(s, e) == CHOOSE x : TRUE
Head(s) == CHOOSE x : TRUE
Tail(s) == CHOOSE x : TRUE
SubSeq(s, m, n) == CHOOSE x : TRUE
SelectSeq(s, Test(_)) == CHOOSE x : TRUE
====
