---- MODULE Assertion ----
EXTENDS Integers, TLC
(* --algorithm Withdraw
variables balance = 3;
process client \in 1..2
variables amount = 2;
begin
  look: await balance >= amount;
  take: balance := balance - amount;
        assert amount > 0 /\ balance >= 0;
end process;
end algorithm; *)
====
---- CONFIG Assertion ----
SPECIFICATION Spec CHECK_DEADLOCK FALSE
====
