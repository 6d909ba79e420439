\* expect verdict: ok
---- MODULE ExactIntegers ----
EXTENDS Integers, FiniteSets, Sequences, TLC, Bags, Bitwise, Combinatorics, FiniteSetsExt, IOUtils, Json
Word == 18446744073709551616
ASSUME 2^64 = Word /\ \h10000000000000000 = Word /\ 2147483647 + 1 = 2147483648
ASSUME -2147483648 = -2147483647 - 1 /\ -(-2147483648) = 2^31 /\ (-2147483648) \div (-1) = 2^31
ASSUME (Word + 5) - Word = 5 /\ <<7, 8>>[Word \div (2^63)] = 8
ASSUME (-Word - 1) \div Word = -2 /\ (-1) % Word = Word - 1 /\ 7 \div (-2) = -4
ASSUME 1^Word = 1 /\ (-1)^(Word + 1) = -1 /\ 0^Word = 0 /\ Word^0 = 1
ASSUME -Word < -2^40 /\ -2^40 < 0 /\ 0 < 2^31 /\ 2^31 < 2^32 - 1 /\ 2^32 - 1 < Word
ASSUME ToString({Word, 1, -Word, 2^31}) = "{-18446744073709551616, 1, 2147483648, 18446744073709551616}"
ASSUME Word \in Nat /\ -Word \notin Nat /\ -Word \in Int /\ Word \notin 1..9
ASSUME 5 \in 0..Word /\ Word + 1 \notin 0..Word /\ 3..2^40 \subseteq 0..Word /\ Word..1 = {}
ASSUME Word..Word + 2 = {Word, Word + 1, Word + 2} /\ 0..Word # 1..Word
ASSUME \E n \in 2147483646..Word : n * n = 2^62
ASSUME [n \in 0..Word |-> n + 1][Word] = Word + 1 /\ (Word :> "far")[2^64] = "far"
ASSUME Cardinality(0..Word) = Word + 1 /\ Cardinality(SUBSET (1..100)) = 2^100
ASSUME Cardinality([1..50 -> 1..3] \X (1..Word)) = 3^50 * Word
ASSUME Max({1, Word}) = Word /\ Min(-Word..3) = -Word /\ SumSet({2147483647, 1}) = 2^31
ASSUME RandomElement(Word..2 * Word) \in Word..2 * Word
ASSUME ((Word - 1) & (2^70 + 5)) = 5 /\ (Word | 1) = Word + 1 /\ (Word ^^ Word) = 0
ASSUME Not(Word) = Word - 1 /\ shiftR(Word, 63) = 2 /\ shiftR(-Word, Word) = -1
ASSUME choose(100, 50) = 100891344545564193334812497256 /\ factorial[21] = 51090942171709440000
ASSUME LET bag == ("a" :> Word) IN CopiesIn("a", bag (+) bag) = 2^65 /\ bag (-) ("a" :> Word - 1) = ("a" :> 1)
ASSUME atoi("-18446744073709551616") = -Word /\ ToJson(<<Word>>) = "[18446744073709551616]"
ASSUME SubSeq(<<1>>, Word + 1, Word) = <<>> /\ TLCSet(1, -Word) /\ TLCGet(1) = -Word
====
---- CONFIG ExactIntegers ----
====
