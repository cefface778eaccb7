/* SPDX-License-Identifier: MIT */
/*
 * An engine's donated thread, by rule H, beside a socket's wake-ups and two
 * writers of instructions. It checks that no work is left when all is quiet.
 */
#include "common.pml"

#define NO_DOZE_BARRIER 1 /* rule H: the barrier of muxq_thread_loop() */
#define NO_WRITE_BARRIER 2 /* rule H: a writer's, before it loads awake */
#define NO_FLUSH 3 /* a writer flushes if no thread is awake */
#define NO_PASSING_BARRIER 4 /* a writer's barrier before it tries the mutex */
#define NO_PUSH_BARRIER 5 /* the barrier of muxq_engine_push() */
#define NO_PUSH_WAKE 6 /* the first on the ready list wakes the thread */
#define NO_UNLOCK_BARRIER 7 /* the barrier of muxq_engine_unlock() */
#define NO_HAND_OVER 8 /* it wakes the thread for what is left */

#define WAKEUPS 2

bool instructions, ready;
bool mutex, busy;
bool awake, asleep;

#define pending (instructions || ready)

inline lock()
{
	atomic { !mutex -> mutex = true }
}

/* muxq_turn_and_unlock() */
inline turn_and_unlock()
{
	busy = true;
	instructions = false;
	ready = false;
	in_order(NO_UNLOCK_BARRIER, busy = false; mutex = false, seen = pending);
	atomic { when(seen && without != NO_HAND_OVER, asleep = false); seen = false }
}

/* muxq_thread_loop() */
proctype thread()
{
	bool seen;

	do
	:: awake = true;
		if
		:: pending && !busy -> lock(); turn_and_unlock()
		:: !pending || busy ->
			/* The two loads are not ordered, and this is the worse way. */
			in_order(NO_DOZE_BARRIER, awake = false; asleep = true,
				 seen = !busy; seen = seen && pending);
			atomic { seen || !asleep -> asleep = false; seen = false }
		fi
	od
}

/* muxq_engine_push() */
proctype waker()
{
	byte i;
	bool first, seen;

	for (i : 1 .. WAKEUPS) {
		in_order(NO_PUSH_BARRIER, atomic { first = !ready; ready = true }, seen = busy);
		when(first && !seen && without != NO_PUSH_WAKE, asleep = false)
	}
}

/* muxq_submit() */
proctype writer()
{
	bool seen;

	in_order(NO_WRITE_BARRIER, instructions = true, seen = awake);
	when(!seen && without != NO_FLUSH, lock(); turn_and_unlock())
}

/* With MUXQ_MORE, it leaves the instruction to muxq_engines_run() in its wait. */
proctype lazy_writer()
{
	bool seen;

	in_order(NO_PASSING_BARRIER, instructions = true, atomic { seen = !mutex; mutex = true });
	when(seen, turn_and_unlock())
}

init
{
	atomic {
		read_without();
		run thread();
		run waker();
		run writer();
		run lazy_writer()
	}
	timeout;
	assert(!pending)
}
