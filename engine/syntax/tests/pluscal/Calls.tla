---- MODULE Calls ----
EXTENDS Naturals, Sequences
(* --algorithm calls {
    variable result;
    procedure Store(n) { put: result := n; return }
    procedure Sum(n, total)
    variable next = n + total;
    {
        add: if (n = 0) { call Store(total); return } else { call Sum(n - 1, next); return }
    }
    fair process (Worker \in {"a", "b"}) {
        start: while (result # 3) { call Sum(2, 0) };
        again: call Store(0); goto start
    }
} *)
\* BEGIN TRANSLATION
\* Parameter n of procedure Store at line 5 col 21 changed to n_
CONSTANT defaultInitValue
VARIABLES pc, result, stack, n_, n, total, next

vars == << pc, result, stack, n_, n, total, next >>

ProcSet == ({"a", "b"})

Init == (* Global variables *)
        /\ result = defaultInitValue
        (* Procedure Store *)
        /\ n_ = [ self \in ProcSet |-> defaultInitValue]
        (* Procedure Sum *)
        /\ n = [ self \in ProcSet |-> defaultInitValue]
        /\ total = [ self \in ProcSet |-> defaultInitValue]
        /\ next = [ self \in ProcSet |-> n[self] + total[self]]
        /\ stack = [self \in ProcSet |-> << >>]
        /\ pc = [self \in ProcSet |-> "start"]

put(self) == /\ pc[self] = "put"
             /\ result' = n_[self]
             /\ pc' = [pc EXCEPT ![self] = Head(stack[self]).pc]
             /\ n_' = [n_ EXCEPT ![self] = Head(stack[self]).n_]
             /\ stack' = [stack EXCEPT ![self] = Tail(stack[self])]
             /\ UNCHANGED << n, total, next >>

Store(self) == put(self)

add(self) == /\ pc[self] = "add"
             /\ IF n[self] = 0
                   THEN /\ /\ n_' = [n_ EXCEPT ![self] = total[self]]
                           /\ next' = [next EXCEPT ![self] = Head(stack[self]).next]
                           /\ stack' = [stack EXCEPT ![self] = << [ procedure |->  "Store",
                                                                    pc        |->  Head(stack[self]).pc,
                                                                    n_        |->  n_[self] ] >>
                                                                \o Tail(stack[self])]
                        /\ pc' = [pc EXCEPT ![self] = "put"]
                        /\ UNCHANGED << n, total >>
                   ELSE /\ /\ n' = [n EXCEPT ![self] = n[self] - 1]
                           /\ total' = [total EXCEPT ![self] = next[self]]
                        /\ next' = [next EXCEPT ![self] = n'[self] + total'[self]]
                        /\ pc' = [pc EXCEPT ![self] = "add"]
                        /\ UNCHANGED << stack, n_ >>
             /\ UNCHANGED result

Sum(self) == add(self)

start(self) == /\ pc[self] = "start"
               /\ IF result # 3
                     THEN /\ /\ n' = [n EXCEPT ![self] = 2]
                             /\ stack' = [stack EXCEPT ![self] = << [ procedure |->  "Sum",
                                                                      pc        |->  "start",
                                                                      next      |->  next[self],
                                                                      n         |->  n[self],
                                                                      total     |->  total[self] ] >>
                                                                  \o stack[self]]
                             /\ total' = [total EXCEPT ![self] = 0]
                          /\ next' = [next EXCEPT ![self] = n'[self] + total'[self]]
                          /\ pc' = [pc EXCEPT ![self] = "add"]
                     ELSE /\ pc' = [pc EXCEPT ![self] = "again"]
                          /\ UNCHANGED << stack, n, total, next >>
               /\ UNCHANGED << result, n_ >>

again(self) == /\ pc[self] = "again"
               /\ /\ n_' = [n_ EXCEPT ![self] = 0]
                  /\ stack' = [stack EXCEPT ![self] = << [ procedure |->  "Store",
                                                           pc        |->  "start",
                                                           n_        |->  n_[self] ] >>
                                                       \o stack[self]]
               /\ pc' = [pc EXCEPT ![self] = "put"]
               /\ UNCHANGED << result, n, total, next >>

Worker(self) == start(self) \/ again(self)

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == /\ \A self \in ProcSet: pc[self] = "Done"
               /\ UNCHANGED vars

Next == (\E self \in ProcSet: Store(self) \/ Sum(self))
           \/ (\E self \in {"a", "b"}: Worker(self))
           \/ Terminating

Spec == /\ Init /\ [][Next]_vars
        /\ \A self \in {"a", "b"} : WF_vars(Worker(self)) /\ WF_vars(Sum(self)) /\ WF_vars(Store(self))

Termination == <>(\A self \in ProcSet: pc[self] = "Done")

\* END TRANSLATION
====
