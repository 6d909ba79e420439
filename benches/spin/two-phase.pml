/* Two-phase commit, with one state for each state of the TLA+ model, and the same steps between them.
   docs/performance.md says how to run it. */
#define N 9
#define WORKING 0
#define PREPARED 1
#define COMMITTED 2
#define ABORTED 3

byte manager[N];
byte coordinator;
/* Sets of managers, as bits: those that the coordinator has heard from, and those that have spoken. */
short heard, spoke;
bool commit_sent, abort_sent;

#define STEPS_OF(m) \
    :: d_step { coordinator == WORKING && (spoke >> m & 1) -> heard = heard | 1 << m } \
    :: d_step { manager[m] == WORKING -> manager[m] = PREPARED; spoke = spoke | 1 << m } \
    :: d_step { manager[m] == WORKING -> manager[m] = ABORTED } \
    :: d_step { commit_sent -> manager[m] = COMMITTED } \
    :: d_step { abort_sent -> manager[m] = ABORTED }

active proctype system() {
    do
    :: d_step { coordinator == WORKING && heard == (1 << N) - 1 -> coordinator = COMMITTED; commit_sent = true }
    :: d_step { coordinator == WORKING -> coordinator = ABORTED; abort_sent = true }
    STEPS_OF(0) STEPS_OF(1) STEPS_OF(2) STEPS_OF(3) STEPS_OF(4) STEPS_OF(5) STEPS_OF(6) STEPS_OF(7) STEPS_OF(8)
    od
}
