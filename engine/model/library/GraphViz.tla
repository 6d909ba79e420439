---- MODULE GraphViz ----
DotDiGraph(G, NodeLabel(_), EdgeLabel(_)) == CHOOSE x : TRUE
====
