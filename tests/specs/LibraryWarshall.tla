\* expect verdict: ok
\* A user's module of this name gets the native operator, whatever its definition.
---- MODULE LibraryWarshall ----
EXTENDS TransitiveClosure

ASSUME Warshall({<<1, 2>>, <<2, 3>>}) = {<<1, 2>>, <<1, 3>>, <<2, 3>>}
====
---- MODULE TransitiveClosure ----
Warshall(R) == {}
====
---- CONFIG LibraryWarshall ----
====
