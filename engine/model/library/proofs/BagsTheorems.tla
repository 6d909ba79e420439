---- MODULE BagsTheorems ----
EXTENDS Bags
====
