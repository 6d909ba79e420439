---- MODULE SVG ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
LOCAL INSTANCE Integers
LOCAL INSTANCE TLC
LOCAL INSTANCE FiniteSets

SVGElem(tag, attributes, inner, text) == [name |-> tag, attrs |-> attributes, children |-> inner, innerText |-> text]

\* The measures are written as text, and win over attributes of the same names.
LOCAL Shape(tag, measures, attributes, text) ==
    SVGElem(tag, [key \in DOMAIN measures |-> ToString(measures[key])] @@ attributes, <<>>, text)
LOCAL Box(left, top, w, h) == [x |-> left, y |-> top, width |-> w, height |-> h]

Line(x1, y1, x2, y2, attrs) == Shape("line", [x1 |-> x1, y1 |-> y1, x2 |-> x2, y2 |-> y2], attrs, "")
Circle(cx, cy, r, attrs) == Shape("circle", [cx |-> cx, cy |-> cy, r |-> r], attrs, "")
Rect(x, y, w, h, attrs) == Shape("rect", Box(x, y, w, h), attrs, "")
Text(x, y, text, attrs) == Shape("text", [x |-> x, y |-> y], attrs, text)
Image(x, y, width, height, href, attrs) ==
    Shape("image", Box(x, y, width, height), ("xlink:href" :> href) @@ attrs, "")
Group(children, attrs) == SVGElem("g", attrs, children, "")
Svg(children, attrs) == SVGElem("svg", attrs, children, "")
SVGDoc(children, vbX, vbY, vbW, vbH, attrs) ==
    LET spaces == ("xmlns:xlink" :> "http://www.w3.org/1999/xlink") @@ ("xmlns" :> "http://www.w3.org/2000/svg")
        Pair(a, b) == ToString(a) \o " " \o ToString(b)
    IN  Svg(<<children>>, spaces @@ ("viewBox" :> (Pair(vbX, vbY) \o " " \o Pair(vbW, vbH))) @@ attrs)

SVGElemToString(elem) == CHOOSE x : TRUE
NodeOfRingNetwork(cx, cy, r, n, m) == CHOOSE x : TRUE
NodesOfDirectedMultiGraph(nodes, edges, options) == CHOOSE x : TRUE
PointOnLine(from, to, segment) == CHOOSE x : TRUE

LOCAL Files == INSTANCE IOUtils
SVGSerialize(svg, prefix, frame) ==
    LET replacing == [format |-> "TXT", charset |-> "UTF-8", openOptions |-> <<"WRITE", "CREATE", "TRUNCATE_EXISTING">>]
    IN  Files!Serialize(SVGElemToString(svg), prefix \o Files!zeroPadN(frame, 3) \o ".svg", replacing)
====
