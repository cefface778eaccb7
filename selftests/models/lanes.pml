/* SPDX-License-Identifier: MIT */
/*
 * Two lanes, the shared ring, two workers, a waker and the patience timer. After any
 * claim, a worker may come back, block for good, or stay busy for good. It checks that:
 *
 *  - No worker is left asleep while there is work.
 *  - Once nothing else can happen, the second tick wakes one. That is the patience.
 *  - No tick is needed unless a worker stays busy, or has requeued a source.
 *
 * Events are only counted. What runs under a lane's lock is one step.
 */
#include "common.pml"

/* One lane, two events. */
#define NO_LANE_WAKE 1 /* an entry in a vacant lane gets a runner */
#define NO_LANE_TIMER 2 /* an entry behind a runner starts the timer */
#define NO_TIMER_BARRIER 3 /* the barrier of muxq_timer_start() */
#define NO_STOP_BARRIER 4 /* the barrier of muxq_timer_stop() */
#define NO_LIMIT_RESET 5 /* a timer that stops resets the limits */
#define NO_LANE_CHECK 6 /* a runner checks its lane under the lock, before it sleeps */
#define NO_NOTIFIER 7 /* a runner that blocks loses its lane */
#define NO_SECOND_TICK 8 /* the second tick without a claim takes the lane */
#define NO_PASS_ON 9 /* whoever vacates a lane checks for common work */
#define NO_SHARED_TIMER 10 /* common work that wakes nobody starts the timer */

/* Two lanes, with a worker pinned to each. */
#define NO_OFFER 11 /* a lane that gets no runner is offered */
#define NO_OFFER_WAKE 12 /* and then a sleeper is woken elsewhere */
#define NO_NEWS_BARRIER 13 /* the barrier of muxq_announce() */
#define NO_SLEEP_BARRIER 14 /* the barrier of muxq_sleep() */

/* One lane, an event and a requeue. */
#define NO_RETURN_BARRIER 15 /* rule E: a requeue is a barrier */
#define NO_RETURN_KICK 16 /* it kicks for a sleeper, unless the timer runs */

#define among(first, last) (!without || (without >= first && without <= last))

/* Workers are numbered from 1. Lane 0 or 1 is the one of a worker's CPU. */
local bool spread, pinned;
#define here(w) (spread && w == 2)
#define may_run(w, l) (here(w) == l || !pinned)

byte depth[2], offered[2], shared;
bool returned, may_requeue, requeued, any_busy;
byte runner[2];
bool asleep[3], limit[2];

bool timing, moved[2];
byte stalled[2], quiet_ticks;

#define sleepers (asleep[1] || asleep[2])
#define common (shared || returned || offered[0] || offered[1])
#define can_wake(w, l) (asleep[w] && !runner[l] && may_run(w, l))
#define can_wake_own(w, l) (can_wake(w, l) && here(w) == l)
#define can_wake_any (can_wake(1, 0) || can_wake(1, 1) || can_wake(2, 0) || can_wake(2, 1))
#define needs_timing ((runner[0] && depth[0]) || (runner[1] && depth[1]) || \
		      ((runner[0] || runner[1] || sleepers) && common))

#define wake(w, l) asleep[w] = false; runner[l] = w; moved[l] = true; quiet_ticks = 0

/* muxq_wake_any(), or else muxq_timer_start() */
inline wake_or_time(may_time)
{
	if
	:: can_wake(1, 0) -> wake(1, 0)
	:: can_wake(1, 1) -> wake(1, 1)
	:: can_wake(2, 0) -> wake(2, 0)
	:: can_wake(2, 1) -> wake(2, 1)
	:: else -> timing = timing || may_time
	fi
}

/* muxq_lane_wake_from(). Clears @stranded if it could. */
inline wake_own(l)
{
	if
	:: can_wake_own(1, l) -> wake(1, l); stranded = false
	:: can_wake_own(2, l) -> wake(2, l); stranded = false
	:: else
	fi
}

/* muxq_finish_commit(), for a lane that needs a runner. */
inline provide(l)
{
	atomic {
		if
		:: stranded && can_wake(1, l) -> wake(1, l); timing = true; stranded = false
		:: stranded && can_wake(2, l) -> wake(2, l); timing = true; stranded = false
		:: else
		fi
	}
	atomic {
		when(stranded && runner[l], timing = true; stranded = false);
		when(stranded && without != NO_OFFER, offered[l] = depth[l]; timing = true)
	}
	atomic {
		when(stranded && without != NO_OFFER_WAKE, wake_or_time(false));
		stranded = false
	}
}

/* muxq_vacate() */
inline vacate(l, w)
{
	atomic {
		held = runner[l] == w;
		when(held, runner[l] = 0; limit[l] = false; stranded = depth[l] > 0);
		when(stranded, wake_own(l); timing = timing || depth[l] > 1)
	}
	provide(l);
	atomic {
		when(held && common && without != NO_PASS_ON, wake_or_time(true));
		held = false
	}
}

proctype waker(byte left)
{
	bool stranded, needs_timer, seen;
	byte l;

	do
	:: atomic { /* muxq_publish_and_wake() */
		left -> left--;
		if
		:: l = 0
		:: spread || !pinned -> l = 1
		fi;
		seen = without == NO_TIMER_BARRIER && timing
	}
		atomic {
			depth[l]++;
			if
			:: limit[l]
			:: !limit[l] && runner[l] -> needs_timer = true
			:: else ->
				stranded = without != NO_LANE_WAKE;
				when(stranded, wake_own(l); needs_timer = !stranded && depth[l] > 1)
			fi;
			when(needs_timer, limit[l] = true)
		}
		atomic {
			when(needs_timer && !seen && without != NO_LANE_TIMER, timing = true);
			needs_timer = false;
			seen = false
		}
		provide(l);
		l = 0
	:: atomic { /* muxq_shared_commit() */
		left -> left--;
		seen = without == NO_NEWS_BARRIER && !sleepers && timing
	}
		shared++;
		atomic {
			when(!seen, wake_or_time(without != NO_SHARED_TIMER));
			seen = false
		}
	:: !left -> break
	od
}

/* muxq_check_runner() */
inline check_runner(l)
{
	atomic {
		when(moved[l], stalled[l] = 0; moved[l] = false);
		when(runner[l] && stalled[l] < 3, stalled[l]++);
		w = (stalled[l] >= 2 + (without == NO_SECOND_TICK) && (depth[l] || common) -> runner[l] : 0)
	}
	if
	:: w -> vacate(l, w); w = 0
	:: else
	fi
}

/* muxq_patience_tick(). It comes once at any moment, and then when all else stands still. */
proctype timer()
{
	bool stranded, held, early = true, again;
	byte w;

	do
	:: if
	   :: atomic { timing && early -> early = false }
	   :: atomic {
		timeout && timing && (sleepers || !needs_timing) ->
		when(needs_timing, assert(any_busy || requeued); quiet_ticks++);
		assert(quiet_ticks <= 2)
	   }
	   fi;
	   check_runner(0);
	   check_runner(1);
	   atomic { when(common, wake_or_time(false)) }
	   if
	   :: needs_timing
	   :: else -> /* muxq_timer_stop() */
		atomic {
			when(without == NO_STOP_BARRIER, again = needs_timing);
		}
		timing = false;
		atomic { when(without != NO_LIMIT_RESET, limit[0] = false; limit[1] = false) }
		atomic {
			when(without != NO_STOP_BARRIER, again = needs_timing);
			timing = timing || again;
			again = false
		}
	   fi
	od
}

#define own (runner[1] == me)
#define runs (runner[0] == me || runner[1] == me)

inline take(from)
{
	depth[from]--;
	when(offered[from], offered[from]--);
	moved[from] = true
}

proctype worker(byte me)
{
	bool stranded, held, seen;
	byte l;

wait:	/* muxq_wait() */
	atomic {
		when(!runs && !runner[here(me)], runner[here(me)] = me; moved[here(me)] = true);
		when(runs && returned, returned = false; depth[own]++;
		     when(depth[own] > 1, timing = true));
		l = own;
		when(runs && (depth[l] || common), goto claim)
	}
	/* muxq_sleep() */
	if
	:: l != here(me) -> vacate(l, me)
	:: else
	fi;
	atomic { seen = without == NO_SLEEP_BARRIER && !common }
	atomic {
		l = here(me);
		when(runner[l] == me && depth[l] && without != NO_LANE_CHECK, seen = false; goto wait);
		when(runner[l] == me, runner[l] = 0; limit[l] = false);
		asleep[me] = true
	}
	atomic { when(common && !seen, wake_or_time(true)); seen = false }
	atomic { !asleep[me] -> goto wait }

claim:	/* muxq_wait_in_kernel(): its lane first */
	atomic { when(depth[l], take(l); goto handle) }
next:	/* claim_next() */
	atomic {
		if
		:: depth[l] -> take(l)
		:: shared -> shared--
		:: offered[0] -> take(0)
		:: offered[1] -> take(1)
		:: else -> goto wait
		fi;
		moved[l] = true
	}
handle:
	if
	:: atomic { runs -> goto next }
	:: atomic { !runs -> goto wait }
	:: any_busy = true
	:: without == NO_NOTIFIER
	:: without != NO_NOTIFIER -> vacate(l, me)
	:: atomic { /* muxq_lanes_requeue() */
		may_requeue -> may_requeue = false; requeued = true;
		seen = without == NO_RETURN_BARRIER && !(sleepers && !timing)
	   }
	   returned = true;
	   atomic {
		when(sleepers && !timing && !seen && returned && without != NO_RETURN_KICK,
		     returned = false; shared++; wake_or_time(true));
		seen = false;
		goto handle
	   }
	fi
}

init
{
	atomic {
		read_without();
		if
		:: among(NO_LANE_WAKE, NO_SHARED_TIMER) -> pinned = true; run waker(2)
		:: among(NO_OFFER, NO_SLEEP_BARRIER) -> pinned = true; spread = true; run waker(2)
		:: among(NO_RETURN_BARRIER, NO_RETURN_KICK) ->
			pinned = true; may_requeue = true; run waker(1)
		:: !without -> run waker(2)
		fi;
		run worker(1);
		run worker(2);
		run timer()
	}
	timeout && !(timing && (sleepers || !needs_timing));
	assert(!sleepers || !(depth[0] || depth[1] || common))
}
