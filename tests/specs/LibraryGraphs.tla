\* expect verdict: ok
---- MODULE LibraryGraphs ----
EXTENDS Graphs, VectorClocks

U == INSTANCE UndirectedGraphs
Chain == [node |-> 1..3, edge |-> {<<1, 2>>, <<2, 3>>}]
Ring == [Chain EXCEPT !.edge = @ \cup {<<3, 1>>}]
ASSUME SimplePath(Chain) = {<<1>>, <<2>>, <<3>>, <<1, 2>>, <<2, 3>>, <<1, 2, 3>>} /\ <<1, 2>> \in Path(Chain)
ASSUME AreConnectedIn(1, 3, Chain) /\ ~AreConnectedIn(3, 1, Chain) /\ ~AreConnectedIn(4, 4, Chain)
ASSUME IsStronglyConnected(Ring) /\ ~IsStronglyConnected(Chain) /\ IsDag(Chain) /\ HasCycle(Ring)
ASSUME Descendants(Chain, 1) = {2, 3} /\ Ancestors(Ring, 1) = 1..3 /\ Roots(Chain) = {1} /\ Leaves(Chain) = {3}
ASSUME IsTreeWithRoot(Chain, 3) /\ ~IsTreeWithRoot(Chain, 1) /\ IsBipartiteWithPartitions(Chain, {1, 3}, {2})
ASSUME Cardinality(DirectedSubgraph(Chain)) = 13
ASSUME IsTotallyOrdered(ConnectionsIn(Chain), 1..3) /\ IsStrictlyTotallyOrderedUnder(<, 1..3)
ASSUME IsConnected(ConnectionsIn(Ring), 1..3) /\ ~IsTransitiveUnder(LAMBDA a, b : b = a + 1, 1..3)

Apart == [node |-> 1..3, edge |-> {{1, 2}, {3}}]
ASSUME U!ConnectedComponents(Apart) = {{1, 2}, {3}} /\ U!AreConnectedIn(2, 1, Apart) /\ ~U!IsStronglyConnected(Apart)
ASSUME U!IsUndirectedGraph(Apart) /\ ~U!IsLoopFreeUndirectedGraph(Apart) /\ Cardinality(U!SimplePath(Apart)) = 5

Send == [host |-> "b", clock |-> [b |-> 1]]
Take == [host |-> "a", clock |-> [a |-> 1, b |-> 1]]
Clock(entry) == entry.clock
ASSUME CausalOrder(<<Take, Send>>, Clock, LAMBDA entry : entry.host, LAMBDA c : DOMAIN c) = <<Send, Take>>
ASSUME IsCausalOrder(<<Send, Take>>, Clock) /\ ~IsCausalOrder(<<Take, Send>>, Clock)
====
---- CONFIG LibraryGraphs ----
====
