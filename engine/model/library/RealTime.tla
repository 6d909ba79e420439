---- MODULE RealTime ----
EXTENDS Reals
VARIABLE now

\* An A step comes no sooner than D and no later than E after A became enabled.
RTBound(A, v, D, E) ==
    LET Restarts == <<A>>_v \/ ~(ENABLED <<A>>_v)'
        Counts(clock) == clock' = IF Restarts THEN 0 ELSE clock + (now' - now)
    IN  \EE clock : /\ clock = 0
                    /\ [][Counts(clock)]_<<clock, v, now>>
                    /\ [](clock \leq E)
                    /\ [][A => clock \geq D]_v

\* Time moves forward, without bound, in steps that leave v alone.
RTnow(v) ==
    LET Tick == now' \in {later \in Real : later > now} /\ UNCHANGED v
    IN  /\ now \in Real
        /\ [][Tick]_now
        /\ \A limit \in Real : WF_now(Tick /\ now' > limit)
====
