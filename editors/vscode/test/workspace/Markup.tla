---- MODULE Markup ----
\* It has no configuration, and its text looks like HTML.
VARIABLE text
Init == text = "</script></body><img id='made' src='x'><script>"
Next == text' = "<b id='made'>$&</b>"
TypeOK == text # "<b id='made'>$&</b>"
====
