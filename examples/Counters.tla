------------------------------ MODULE Counters ------------------------------
(* Two processes each add 1 to a variable of their own, and to a shared    *)
(* counter while it is below 8. Can the product of the two pass 10?        *)
(* The file has no translation: `trawl check` makes one in memory.         *)
EXTENDS Naturals

(* --algorithm Counters
variables x = 0, y = 0, shared = 0;

process AddsToX = 1
begin
  X: while shared < 8 do
       x := x + 1;
       shared := shared + 1;
     end while;
end process;

process AddsToY = 2
begin
  Y: while shared < 8 do
       y := y + 1;
       shared := shared + 1;
     end while;
end process;
end algorithm; *)

ProductIsSmall == x * y <= 10
=============================================================================
