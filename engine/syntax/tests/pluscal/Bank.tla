---- MODULE Bank ----
EXTENDS Integers, TLC
(* --algorithm bank
variables balance = [a \in 1..2 |-> 5], closed = FALSE;
define
    Total == balance[1] + balance[2]
end define;
macro move(from, to, sum) begin
    from := from - sum || to := to + sum;
end macro;
fair process Clerk \in 1..2
variables amount \in 1..3, done = FALSE;
begin
    check:- await /\ ~closed
                  /\ amount <= balance[self];
    pay:+   either move(balance[self], balance[3 - self], amount + 0);
            or with fee \in {0, 1}, rest = amount - fee do amount := rest; end with;
            end either;
            if amount = 0 then goto check;
            elsif amount = 1 then note: print amount;
            end if;
    last:   done := amount > 0;
            assert done \/ Total = 10;
end process;
fair+ process Guard = 0
begin
    last: closed := TRUE;
end process;
end algorithm; *)
\* BEGIN TRANSLATION
\* Label last of process Clerk at line 22 col 13 changed to last_
VARIABLES pc, balance, closed

(* define statement *)
Total == balance[1] + balance[2]

VARIABLES amount, done

vars == << pc, balance, closed, amount, done >>

ProcSet == (1..2) \cup {0}

Init == (* Global variables *)
        /\ balance = [a \in 1..2 |-> 5]
        /\ closed = FALSE
        (* Process Clerk *)
        /\ amount \in [1..2 -> 1..3]
        /\ done = [self \in 1..2 |-> FALSE]
        /\ pc = [self \in ProcSet |-> CASE self \in 1..2 -> "check"
                                        [] self = 0 -> "last"]

check(self) == /\ pc[self] = "check"
               /\ /\ ~closed
                  /\ amount[self] <= balance[self]
               /\ pc' = [pc EXCEPT ![self] = "pay"]
               /\ UNCHANGED << balance, closed, amount, done >>

pay(self) == /\ pc[self] = "pay"
             /\ \/ /\ balance' = [balance EXCEPT ![self] = (balance[self]) - (amount[self] + 0),
                                                 ![3 - self] = (balance[3 - self]) + (amount[self] + 0)]
                   /\ UNCHANGED amount
                \/ /\ \E fee \in {0, 1}:
                        LET rest == amount[self] - fee IN
                          amount' = [amount EXCEPT ![self] = rest]
                   /\ UNCHANGED balance
             /\ IF amount'[self] = 0
                   THEN /\ pc' = [pc EXCEPT ![self] = "check"]
                   ELSE /\ IF amount'[self] = 1
                              THEN /\ pc' = [pc EXCEPT ![self] = "note"]
                              ELSE /\ pc' = [pc EXCEPT ![self] = "last_"]
             /\ UNCHANGED << closed, done >>

note(self) == /\ pc[self] = "note"
              /\ PrintT(amount[self])
              /\ pc' = [pc EXCEPT ![self] = "last_"]
              /\ UNCHANGED << balance, closed, amount, done >>

last_(self) == /\ pc[self] = "last_"
               /\ done' = [done EXCEPT ![self] = amount[self] > 0]
               /\ Assert(done'[self] \/ Total = 10, 
                         "Failure of assertion at line 23, column 13.")
               /\ pc' = [pc EXCEPT ![self] = "Done"]
               /\ UNCHANGED << balance, closed, amount >>

Clerk(self) == check(self) \/ pay(self) \/ note(self) \/ last_(self)

last == /\ pc[0] = "last"
        /\ closed' = TRUE
        /\ pc' = [pc EXCEPT ![0] = "Done"]
        /\ UNCHANGED << balance, amount, done >>

Guard == last

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == /\ \A self \in ProcSet: pc[self] = "Done"
               /\ UNCHANGED vars

Next == Guard
           \/ (\E self \in 1..2: Clerk(self))
           \/ Terminating

Spec == /\ Init /\ [][Next]_vars
        /\ \A self \in 1..2 : WF_vars((pc[self] # "check") /\ Clerk(self)) /\ SF_vars(pay(self))
        /\ SF_vars(Guard)

Termination == <>(\A self \in ProcSet: pc[self] = "Done")

\* END TRANSLATION
====
