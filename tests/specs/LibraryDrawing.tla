\* expect verdict: ok
---- MODULE LibraryDrawing ----
EXTENDS SVG, GraphViz, Sequences, Integers

ASSUME SVGElemToString(Group(<<SVGElem("text", [font_size |-> "9"], <<>>, "<<1>>")>>, <<>>))
    = "<g><text font-size='9'>&lt;&lt;1&gt;&gt;</text></g>"
ASSUME Circle(1, 2, 3, [r |-> "9", fill |-> "red"]).attrs = [cx |-> "1", cy |-> "2", r |-> "3", fill |-> "red"]
ASSUME NodeOfRingNetwork(10, 10, 5, 0, 4) = [x |-> 15, y |-> 10]
ASSUME PointOnLine([x |-> 0, y |-> 8], [x |-> 4, y |-> 0], 4) = [x |-> 1, y |-> 6]
Options == [algo |-> "Tree", view_width |-> 80, view_height |-> 80, node_width |-> 5, node_height |-> 5]
ASSUME LET at == NodesOfDirectedMultiGraph({1, 2}, {<<2, 1>>}, Options) IN at[2].y < at[1].y
Dot == DotDiGraph([node |-> {1}, edge |-> {<<1, 1>>}], LAMBDA n : n, LAMBDA e : "loop")
ASSUME SubSeq(Dot, 1, 17) = "digraph MyGraph {" /\ SubSeq(Dot, Len(Dot) - 15, Len(Dot)) = "[label=\"loop\"];}"
====
---- CONFIG LibraryDrawing ----
====
