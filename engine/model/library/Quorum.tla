---- MODULE Quorum ----
\* The families of subsets of S that are not empty, in which any two overlap, and that hold each superset.
QuorumSystem(S) ==
    {family \in SUBSET SUBSET S :
        /\ family # {}
        /\ \A quorum \in family :
              /\ \A other \in family : quorum \cap other # {}
              /\ \A member \in S : quorum \cup {member} \in family}
====
