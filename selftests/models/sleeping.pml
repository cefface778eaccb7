/* SPDX-License-Identifier: MIT */
/*
 * A queue's workers, a muxer and a waker, under both policies. It checks that no
 * worker is left asleep while there is work anywhere in the queue. A worker may
 * stay away for good after any wait, as it would on a slow request.
 *
 * There is only the shared ring, and a vacant lane for any worker that is woken.
 * lanes.pml has the rest. Events are only counted. What runs under the queue's spinlock is one step.
 * Workers see the flags through a store buffer, which only smp_mb() must empty.
 */
#include "common.pml"

/* One event and a signal show the need for these. */
#define NO_DIRECT_WAKE 1 /* a callback that publishes wakes a worker */
#define NO_SELECT_SERVER 2 /* a selector's first event finds a server */
#define NO_COMMIT_WAKE 3 /* a server wakes a worker for each entry */
#define NO_RING_CHECK 4 /* a sleeper checks the ring once more */
#define NO_LAST_CHECK 5 /* a sleeper then checks for unserved work */
#define NO_SERVE_ON_SIGNAL 6 /* a worker serves even if its wait is to fail */
#define NO_CLAIM_ON_SIGNAL 7 /* and claims after it has failed */

/* One event and a requeue, for these. */
#define NO_HAND_OVER 8 /* muxq_unlock() finds a server for what is left */
#define NO_UNLOCK_FIRST 9 /* it does so after it has dropped the mutex */
#define NO_PENDING_FIRST 10 /* a muxer clears its call before it serves */
#define NO_SLEEP_BARRIER 11 /* rule E: the barrier of muxq_sleep() */
#define NO_RETURN_BARRIER 12 /* rule E: a release is a barrier */
#define NO_RETURN_KICK 13 /* a release kicks for a sleeper */

/* Two events and a full ring. */
#define NO_FULL_BARRIER 14 /* rule E: the barrier of muxq_unlock() */
#define NO_CLAIM_BARRIER 15 /* rule E: a claim is a barrier */
#define NO_CLAIM_KICK 16 /* a claim that empties a full ring kicks */

/* Two events. */
#define NO_SELECT_BARRIER 17 /* the barrier of muxq_select() */
#define NO_DRAIN_BARRIER 18 /* the barrier of muxq_selector_drain() */
#define NO_KEEP_CHECK 19 /* it keeps no entry for itself if one is there already */

#define among(first, last) (!without || (without >= first && without <= last))

#define WORKERS 2

#define UNSERVED 1
#define SLEEPERS 2
#define FULL 4

local bool always;
local byte ring_entries;

byte selected, backlog, returns, ring;
bool active_flag, active_listed;
bool serve_mutex, muxer_pending;
byte idle[WORKERS], nr_idle; /* a stack of process numbers */
byte flags, shown; /* a waiting worker has no use for UNSERVED */
bool may_requeue;
byte signalled;

#define unserved (flags & UNSERVED || returns)
#define is_idle(who) (idle[0] == who || idle[1] == who)

inline smp_mb()
{
	shown = flags & ~UNSERVED
}

/* An earlier store may have left the buffer at any time. */
inline maybe_show()
{
	if
	:: shown != (flags & ~UNSERVED) -> smp_mb()
	:: true
	fi
}

inline change_flags(set, clear)
{
	when((flags & ~(clear) | set) != flags, maybe_show(); flags = flags & ~(clear) | set)
}

inline load_flags(wanted)
{
	atomic { maybe_show(); seen = (shown & (wanted)) == (wanted) }
}

inline leave_idle(who)
{
	when(idle[0] == who, idle[0] = idle[1]);
	idle[1] = 0;
	nr_idle--;
	when(!nr_idle, change_flags(0, SLEEPERS))
}

inline wake_worker()
{
	leave_idle(idle[nr_idle - 1])
}

/* Under auto, whether a muxer is called depends on who has the CPU. */
inline find_server()
{
	if
	:: !always && nr_idle -> wake_worker()
	:: always || !nr_idle -> muxer_pending = true
	:: !always && !nr_idle
	fi
}

proctype waker(byte left)
{
	bool was_active;

	do
	:: atomic { /* muxq_publish_shared() */
		left && !always && !unserved && ring < ring_entries -> left--;
		ring++;
		when(nr_idle && without != NO_DIRECT_WAKE, wake_worker())
	}
	:: atomic { /* muxq_select() */
		left -> left--;
		when(without == NO_SELECT_BARRIER, was_active = active_flag);
		when(without != NO_SELECT_BARRIER, selected++)
	}
		atomic {
			when(without == NO_SELECT_BARRIER, selected++);
			when(without != NO_SELECT_BARRIER, was_active = active_flag)
		}
		atomic {
			if
			:: !was_active ->
				active_flag = true;
				active_listed = true;
				change_flags(UNSERVED, 0);
				when(!(flags & FULL) && without != NO_SELECT_SERVER, find_server())
			:: else -> was_active = false
			fi
		}
	:: !left -> break
	od
}

/* muxq_lane_add_sleeper() */
inline join_sleepers()
{
	idle[nr_idle] = _pid;
	nr_idle++;
	change_flags(SLEEPERS, 0);
	when(without != NO_SLEEP_BARRIER, smp_mb())
}

/* muxq_pass_on() */
inline pass_on()
{
	when(unserved && always && without != NO_LAST_CHECK, muxer_pending = true);
	when(nr_idle && ((ring && without != NO_RING_CHECK) ||
			 (unserved && !always && !serve_mutex && without != NO_LAST_CHECK)),
	     wake_worker())
}

/* muxq_shared_commit() */
inline commit()
{
	ring = ring + count;
	do
	:: count > keep && nr_idle && without != NO_COMMIT_WAKE -> count--; wake_worker()
	:: else -> break
	od;
	count = 0;
	keep = false
}

inline hand_over()
{
	when(count & FULL && without != NO_FULL_BARRIER, smp_mb());
	count = 0;
	when(unserved && (!serve_mutex || without == NO_UNLOCK_FIRST) &&
	     (!(flags & FULL) || !ring) && without != NO_HAND_OVER, find_server())
}

/* muxq_serve() and muxq_unlock(), with the mutex taken. */
inline serve(publishes, keeps)
{
	atomic {
		change_flags(UNSERVED, 0);
		when(!active_listed, goto drained);
		active_listed = false
	}
	in_order(NO_DRAIN_BARRIER, active_flag = false,
		 atomic { backlog = backlog + selected; selected = 0 });
drained:
	atomic {
		backlog = backlog + returns;
		returns = 0;
		when(!publishes || !backlog, goto published)
	}
	atomic {
		keep = keeps && (!ring || without == NO_KEEP_CHECK);
		count = (backlog < ring_entries - ring -> backlog : ring_entries - ring);
		backlog = backlog - count
	}
	atomic { commit() }
published:
	atomic {
		when(backlog || active_listed || returns,
		     count = UNSERVED | (ring == ring_entries -> FULL : 0));
		change_flags(count, UNSERVED | FULL);
		count = count & FULL
	}
	in_order(NO_UNLOCK_FIRST, serve_mutex = false, atomic { hand_over() })
}

/* muxq_muxer_run() */
proctype muxer()
{
	byte count;
	bool keep;

	do
	:: atomic { muxer_pending -> muxer_pending = without == NO_PENDING_FIRST }
		if
		:: atomic { !serve_mutex -> serve_mutex = true }
			serve(true, false)
		:: serve_mutex
		fi;
		when(without == NO_PENDING_FIRST, muxer_pending = false)
	od
}

/* A signal stands for a deadline too. */
#define interrupted (signalled == _pid)

/* Jumps keep what follows from an access in the same step, which saves states. */
proctype worker()
{
	byte count;
	bool keep, got, seen;

claim:	/* claim_elsewhere() */
	in_order(NO_CLAIM_BARRIER, atomic { got = ring > 0; ring = ring - got },
		 load_flags(FULL | SLEEPERS));
	atomic {
		when(!seen || ring || without == NO_CLAIM_KICK, seen = false; goto go_on);
		seen = false
	}
kick:	/* muxq_kick() */
	atomic { !serve_mutex -> serve_mutex = true }
	serve(!always, false);
go_on:	/* muxq_wait_in_kernel(), and the program */
	atomic {
		if
		:: !got && !interrupted -> goto search
		:: got -> got = false; goto claim
		:: got || interrupted -> got = false; goto away
		:: got && may_requeue -> may_requeue = false
		fi
	}
	/* muxq_lanes_requeue() */
	in_order(NO_RETURN_BARRIER, returns++, load_flags(SLEEPERS));
	atomic {
		when(!seen || without == NO_RETURN_KICK, seen = false; goto go_on);
		seen = false;
		goto kick
	}
search:	/* muxq_find_work() */
	atomic {
		when(always || !unserved || serve_mutex ||
		     (interrupted && without == NO_SERVE_ON_SIGNAL), goto searched);
		serve_mutex = true
	}
	serve(true, true);
searched:
	atomic {
		when(interrupted && without == NO_CLAIM_ON_SIGNAL, goto away);
		when(interrupted || ring, goto claim)
	}
	/* muxq_sleep() */
	atomic { join_sleepers() }
	atomic { pass_on() }
	atomic {
		!is_idle(_pid) || interrupted;
		when(is_idle(_pid), leave_idle(_pid));
		goto search
	}
away:	skip
}

init
{
	byte victim;

	atomic {
		read_without();
		run muxer();
		run worker();
		victim = run worker();
		/* A ring of one is full with fewer events and workers. */
		if
		:: among(NO_DIRECT_WAKE, NO_CLAIM_ON_SIGNAL) ->
			ring_entries = 2; run waker(1)
		:: among(NO_HAND_OVER, NO_RETURN_KICK) ->
			ring_entries = 2; run waker(1); victim = 0; may_requeue = true
		:: among(NO_FULL_BARRIER, NO_CLAIM_KICK) ->
			ring_entries = 1; run waker(2); victim = 0
		:: among(NO_SELECT_BARRIER, NO_KEEP_CHECK) ->
			ring_entries = 2; run waker(2); victim = 0
		fi;
		if
		:: always = false
		:: always = true
		fi
	}
	when(victim, signalled = victim);
	timeout;
	assert(!nr_idle || !(selected || backlog || returns || ring))
}
