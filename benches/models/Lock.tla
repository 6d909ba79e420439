-------------------------------- MODULE Lock --------------------------------
(* The queue lock of Mellor-Crummey and Scott. Each label is one access to *)
(* shared memory. Threads are numbered from 1, and 0 is the null pointer.  *)
EXTENDS Naturals
CONSTANT N
Threads == 1..N

(* --algorithm Lock
variables last = 0, behind = [t \in Threads |-> 0], blocked = [t \in Threads |-> FALSE];

process Thread \in Threads
variable ahead = 0;
begin
  Reset:   behind[self] := 0;
  Swap:    ahead := last;
           last := self;
           if ahead = 0 then goto Inside; end if;
  Block:   blocked[self] := TRUE;
  Link:    behind[ahead] := self;
  Spin:    await ~blocked[self];
  Inside:  if behind[self] # 0 then goto Wake; end if;
  Close:   if last = self then
             last := 0;
             goto Reset;
           end if;
  Linger:  await behind[self] # 0;
  Wake:    blocked[behind[self]] := FALSE;
           goto Reset;
end process;
end algorithm; *)
\* BEGIN TRANSLATION (chksum(pcal) \in STRING /\ chksum(tla) = "15113422")
VARIABLES pc, last, behind, blocked, ahead

vars == << pc, last, behind, blocked, ahead >>

ProcSet == (Threads)

Init == (* Global variables *)
        /\ last = 0
        /\ behind = [t \in Threads |-> 0]
        /\ blocked = [t \in Threads |-> FALSE]
        (* Process Thread *)
        /\ ahead = [self \in Threads |-> 0]
        /\ pc = [self \in ProcSet |-> "Reset"]

Reset(self) == /\ pc[self] = "Reset"
               /\ behind' = [behind EXCEPT ![self] = 0]
               /\ pc' = [pc EXCEPT ![self] = "Swap"]
               /\ UNCHANGED << last, blocked, ahead >>

Swap(self) == /\ pc[self] = "Swap"
              /\ ahead' = [ahead EXCEPT ![self] = last]
              /\ last' = self
              /\ IF ahead'[self] = 0
                    THEN /\ pc' = [pc EXCEPT ![self] = "Inside"]
                    ELSE /\ pc' = [pc EXCEPT ![self] = "Block"]
              /\ UNCHANGED << behind, blocked >>

Block(self) == /\ pc[self] = "Block"
               /\ blocked' = [blocked EXCEPT ![self] = TRUE]
               /\ pc' = [pc EXCEPT ![self] = "Link"]
               /\ UNCHANGED << last, behind, ahead >>

Link(self) == /\ pc[self] = "Link"
              /\ behind' = [behind EXCEPT ![ahead[self]] = self]
              /\ pc' = [pc EXCEPT ![self] = "Spin"]
              /\ UNCHANGED << last, blocked, ahead >>

Spin(self) == /\ pc[self] = "Spin"
              /\ ~blocked[self]
              /\ pc' = [pc EXCEPT ![self] = "Inside"]
              /\ UNCHANGED << last, behind, blocked, ahead >>

Inside(self) == /\ pc[self] = "Inside"
                /\ IF behind[self] # 0
                      THEN /\ pc' = [pc EXCEPT ![self] = "Wake"]
                      ELSE /\ pc' = [pc EXCEPT ![self] = "Close"]
                /\ UNCHANGED << last, behind, blocked, ahead >>

Close(self) == /\ pc[self] = "Close"
               /\ IF last = self
                     THEN /\ last' = 0
                          /\ pc' = [pc EXCEPT ![self] = "Reset"]
                     ELSE /\ pc' = [pc EXCEPT ![self] = "Linger"]
                          /\ last' = last
               /\ UNCHANGED << behind, blocked, ahead >>

Linger(self) == /\ pc[self] = "Linger"
                /\ behind[self] # 0
                /\ pc' = [pc EXCEPT ![self] = "Wake"]
                /\ UNCHANGED << last, behind, blocked, ahead >>

Wake(self) == /\ pc[self] = "Wake"
              /\ blocked' = [blocked EXCEPT ![behind[self]] = FALSE]
              /\ pc' = [pc EXCEPT ![self] = "Reset"]
              /\ UNCHANGED << last, behind, ahead >>

Thread(self) == Reset(self) \/ Swap(self) \/ Block(self) \/ Link(self)
                   \/ Spin(self) \/ Inside(self) \/ Close(self)
                   \/ Linger(self) \/ Wake(self)

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == /\ \A self \in ProcSet: pc[self] = "Done"
               /\ UNCHANGED vars

Next == (\E self \in Threads: Thread(self))
           \/ Terminating

Spec == Init /\ [][Next]_vars

Termination == <>(\A self \in ProcSet: pc[self] = "Done")

\* END TRANSLATION 

Exclusion == \A s, t \in Threads : pc[s] = "Inside" /\ pc[t] = "Inside" => s = t
=============================================================================
