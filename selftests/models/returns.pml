/* SPDX-License-Identifier: MIT */
/*
 * The return ring, by rules D and F. Three workers each return a handle, through
 * two slots. It checks that the kernel takes each once, and that a wait with a
 * zero timeout that follows the release finds it.
 */
#include "common.pml"

#define NO_SLOT_COMPARE 1 /* rule D: a worker fills only an empty slot */
#define NO_POSITION 2 /* an empty slot names the position that may fill it */
#define NO_FULL_CHECK 3 /* a worker does not go past a full ring */
#define NO_HINT_RELEASE 4 /* rule D: the release of the hint */
#define NO_HEAD_RELEASE 5 /* rule D: the release of return_head */
#define NO_SLOT_RELEASE 6 /* rule F: UNSERVED is set before a slot is emptied */
#define NO_FLAGS_RELEASE 7 /* rule F: it is cleared after the publishing */
#define NO_SLOT_ACQUIRE 8 /* rule F: a worker loads the slot before the flags */
#define NO_FLAGS_ACQUIRE 9 /* rule F: and the flags before the tail */

#define SLOTS 2
#define WORKERS 3
#define HANDLES 16 /* a handle is a multiple of this, and a position is less */

byte slot[SLOTS], return_head, return_hint;
bool buffered[SLOTS]; /* a swap has filled it, and loads do not show that yet */
bool unserved;
byte published; /* handles, each a bit */

#define load_slot(pos) (buffered[pos % SLOTS] -> pos : slot[pos % SLOTS])

/* muxq_returns_take() */
inline take()
{
	atomic {
		assert(!((taken | published) & slot[pos % SLOTS]));
		taken = taken | slot[pos % SLOTS]
	}
	in_order(NO_HEAD_RELEASE, slot[pos % SLOTS] = pos + SLOTS, return_head = pos + 1);
	pos++
}

proctype kernel()
{
	byte pos, taken;

	do
	:: load_slot(pos) >= HANDLES;
		in_order(NO_SLOT_RELEASE, unserved = true, take());
		in_order(NO_FLAGS_RELEASE, atomic { published = published | taken; taken = 0 },
			 unserved = false)
	od
}

/* put_back(). A worker that finds the ring full kicks, which is to wait. */
inline give_back()
{
	pos = return_hint;
	do
	:: atomic {
		when(pos < return_head || pos - return_head > SLOTS, pos = return_head);
		head = return_head
	}
		if
		:: pos - head >= SLOTS && without != NO_FULL_CHECK ->
			return_head != head;
			pos = return_hint
		:: else ->
			atomic {
				!buffered[pos % SLOTS];
				found = slot[pos % SLOTS] == pos || without == NO_SLOT_COMPARE ||
					(slot[pos % SLOTS] < HANDLES && without == NO_POSITION);
				when(found, slot[pos % SLOTS] = handle;
					    buffered[pos % SLOTS] = without == NO_HINT_RELEASE)
			}
			when(found, break);
			pos++;
			assert(pos < HANDLES)
		fi
	od;
	return_hint = pos + 1;
	atomic { when(without == NO_HINT_RELEASE, buffered[pos % SLOTS] = false); found = false; pos = 0; head = 0 }
}

#define read_ring() head = return_head; found = found || load_slot(head) != head
#define read_flags() found = found || unserved
#define read_tail() found = found || published & handle

proctype worker(byte handle)
{
	byte pos, head;
	bool found;

	give_back();
	/* wait_now(). It only reads, and workers are alike, so one is enough. */
	if
	:: handle != HANDLES -> found = true
	:: handle == HANDLES && without == NO_SLOT_ACQUIRE ->
		read_flags(); read_ring(); read_tail()
	:: else -> read_ring(); in_order(NO_FLAGS_ACQUIRE, read_flags(), read_tail())
	fi;
	atomic { assert(found); head = 0 }
}

init
{
	atomic {
		read_without();
		slot[1] = 1;
		run kernel();
		run worker(HANDLES);
		run worker(HANDLES << 1);
		run worker(HANDLES << 2)
	}
	timeout;
	assert(published == HANDLES * ((1 << WORKERS) - 1))
}
