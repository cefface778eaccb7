/* SPDX-License-Identifier: MIT */
/*
 * One ownership word, through an add, a remove and another add, beside a waker, a
 * server and two workers. It checks that a source has one owner, that nothing is
 * lost, that nothing is claimed after a remove, and that one thread frees.
 *
 * A handle is its generation. The rings are channels here, and have models of
 * their own. A compare-and-swap that the library repeats is one step. The kernel
 * tries only once, so its load is a step apart.
 */
#include "common.pml"

#define NO_POLL_AT_ADD 1 /* an add polls the source */
#define NO_ADD_BARRIER 2 /* the barrier of muxq_watch_start() */
#define NO_COMPARE 3 /* the kernel changes a word only if it is as it was read */
#define NO_IDLE_SWAP 4 /* rule C: a swap is made even if it changes nothing */
#define NO_FALLBACK 5 /* a callback whose swap fails goes to the selector */
#define NO_RETRY 6 /* a server whose swap fails keeps the item */
#define NO_UNRESERVE_FIRST 7 /* a server unreserves before it polls */
#define NO_RECHECK 8 /* a wake-up marks a claimed word */
#define NO_AGAIN 9 /* AGAIN is published even if it is not ready */
#define NO_GENERATION 10 /* a claim compares generations */
#define NO_CLAIM 11 /* a claimed word is not idle */
#define NO_REQUEUE 12 /* a release returns a marked source */
#define NO_UNQUEUE 13 /* a remove clears QUEUED */
#define NO_BUSY 14 /* a remove leaves a claimed source to its owner */
#define NO_GONE 15 /* a release frees a removed source */
#define NO_REMOVAL_LOCK 16 /* that release waits for the remover */
#define NO_FORGET 17 /* a remove takes the item out of the backlog */

#define WAKEUPS 2

#define LIVE 1
#define QUEUED 2
#define CLAIMED 4
#define RECHECK 8
#define AGAIN 16
#define GENERATION_SHIFT 5

#define generation(w) ((w) >> GENERATION_SHIFT)
#define idle(w) (((w) & (LIVE | QUEUED | CLAIMED)) == LIVE)

byte word;
chan events = [3] of { byte };
chan returns = [4] of { byte };

bool ready; /* the file has data */
bool buffered; /* but that is still in the waker's store buffer */

byte source; /* the handle that the kernel has, or 0 */
bool hooked, reserved, in_backlog;
bool wait_queue_lock, serve_mutex, library_lock;

byte owners, frees;
bool removed; /* the first source */
bool again_used, again_owed;

#define barrier() ready = ready || buffered; buffered = false

inline reserve()
{
	when(!reserved, reserved = true; in_backlog = true)
}

inline swap(bits)
{
	done = word == old || without == NO_COMPARE;
	when(done, word = old | bits)
}

/* muxq_merge() */
inline merge(in_waker)
{
	if
	:: !(old & LIVE) || (old & QUEUED && without == NO_IDLE_SWAP) ->
		done = true
	:: else ->
		swap((old & QUEUED || without == NO_RECHECK -> 0 : RECHECK));
		when(done && in_waker, barrier())
	fi
}

/* muxq_wakeup(). It may always choose the selector, as for an inexact key. */
inline callback()
{
	old = word;
	if
	:: atomic { idle(old) -> swap(QUEUED); when(done, barrier()) }
		when(done, events ! source)
	:: atomic { !idle(old) -> merge(true) }
	:: atomic { idle(old) || old & QUEUED -> barrier(); reserve(); done = true }
	fi;
	atomic {
		when(!done && without != NO_FALLBACK, barrier(); reserve());
		old = 0;
		done = false
	}
}

proctype waker()
{
	byte left = WAKEUPS, old;
	bool done;

	do
	:: atomic { left -> left--; buffered = true }
		if
		:: barrier(); /* wq_has_sleeper() */
			when(!hooked, goto next)
		:: skip /* other files just take the lock */
		fi;
		atomic { !wait_queue_lock -> wait_queue_lock = true }
		when(hooked, callback());
		atomic { barrier(); wait_queue_lock = false }
next:		skip
	:: break
	od
}

/* muxq_serve_source() */
inline serve_one()
{
	in_order(NO_UNRESERVE_FIRST, reserved = false, polled = ready);
	old = word;
	if
	:: atomic { !polled && (!(old & AGAIN) || without == NO_AGAIN) -> done = true }
	:: atomic { (polled || (old & AGAIN && without != NO_AGAIN)) && idle(old) -> swap(QUEUED) }
		when(done, events ! source)
	:: atomic { (polled || (old & AGAIN && without != NO_AGAIN)) && !idle(old) -> merge(false) }
	fi;
	atomic {
		when(!done && without != NO_RETRY, reserve());
		old = 0;
		done = false;
		polled = false;
		serve_mutex = false
	}
}

proctype server()
{
	byte old;
	bool done, polled;

end:	do
	:: atomic {
		!serve_mutex && nempty(returns) -> returns ? old;
		when(old == source, reserve());
		old = 0
	}
	:: atomic {
		!serve_mutex && in_backlog -> assert(source);
		serve_mutex = true;
		in_backlog = false
	}
		serve_one()
	od
}

/* handle_free(), and then the caller frees the token. */
inline free_slot()
{
	assert(!owners && !frees);
	frees++;
	word = 0
}

/* muxq_claim_source() */
inline claim()
{
	mine = word & QUEUED && (generation(word) == handle || without == NO_GENERATION);
	if
	:: mine ->
		assert(!owners && (handle == 2 || !removed));
		owners++;
		again_owed = false;
		word = word & ~(QUEUED | AGAIN) | (without == NO_CLAIM -> 0 : CLAIMED)
	:: else
	fi
}

/* release() */
inline release()
{
	atomic {
		owners--;
		if
		:: !again_used -> again_used = true; word = word | AGAIN
		:: true
		fi;
		again_owed = word & LIVE && word & AGAIN;
		old = word;
		word = word & ~(CLAIMED | RECHECK)
	}
	atomic {
		if
		:: !(old & LIVE) && (!library_lock || without == NO_REMOVAL_LOCK) ->
			when(without != NO_GONE, free_slot())
		:: old & LIVE ->
			when(old & (RECHECK | AGAIN) && without != NO_REQUEUE, returns ! handle)
		fi;
		old = 0
	}
}

proctype worker()
{
	byte handle, old;
	bool mine;

end:	do
	:: events ? handle;
		atomic { claim() }
		when(mine, ready = false; release());
		atomic { handle = 0; mine = false }
	od
}

/* muxq_add_source() and muxq_source_add() */
inline add(handle)
{
	atomic {
		assert(!source);
		word = handle << GENERATION_SHIFT | LIVE;
		source = handle
	}
	atomic { !wait_queue_lock -> wait_queue_lock = true }
	in_order(NO_ADD_BARRIER, atomic { hooked = true; wait_queue_lock = false },
		 polled = ready);
	atomic {
		!serve_mutex -> when(polled && without != NO_POLL_AT_ADD, reserve());
		polled = false
	}
}

/* muxq_remove_source() and muxq_source_destroy() */
inline remove()
{
	atomic {
		library_lock = true;
		word = word & ~(LIVE | (without == NO_UNQUEUE -> 0 : QUEUED));
		busy = word & CLAIMED && without != NO_BUSY;
		removed = true;
		again_owed = false
	}
	atomic { !wait_queue_lock -> hooked = false }
	atomic {
		!serve_mutex -> source = 0;
		when(without != NO_FORGET, reserved = false; in_backlog = false)
	}
	atomic { when(!busy, free_slot()); busy = false; library_lock = false }
}

/* Any thread may add as soon as the slot is free. */
proctype second_add()
{
	bool polled;

end:	frees && (!library_lock || without == NO_REMOVAL_LOCK);
	add(2)
}

init
{
	bool polled, busy;

	atomic {
		read_without();
		run waker();
		run server();
		run worker();
		run worker();
		run second_add()
	}
	add(1);
	if
	:: remove()
	:: skip
	fi;
	timeout;
	assert(word & LIVE && !ready && !again_owed && frees == removed)
}
