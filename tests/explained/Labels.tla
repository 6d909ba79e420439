---- MODULE Labels ----
EXTENDS Integers, TLC
(* --algorithm Labels
variables a = 0, b = 0;
process p \in 1..2
variables mine = 0;
begin
  l1: await a = 0; a := self; mine := 5;
  l2: await b = mine; b := self;
  l3: skip;
end process;
end algorithm; *)
====
---- CONFIG Labels ----
SPECIFICATION Spec
====
