//! A configuration, read and fitted to a module that has one of each thing that it can name.
#![no_main]

const MODULE: &str = r"---- MODULE M ----
---- MODULE L ----
CONSTANT c
Op(a) == <<a, c>>
====
VARIABLE x
N == 1
F(a, b) == a
G(H(_)) == H(N)
I(p) == INSTANCE L WITH c <- p
Init == x = G(I(N)!Op)
Next == x' = F(x, N)
Spec == Init /\ [][Next]_x
====";

libfuzzer_sys::fuzz_target!(|config: &[u8]| trawl_fuzz::load(MODULE.as_bytes(), config));
