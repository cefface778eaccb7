/* SPDX-License-Identifier: MIT */
/*
 * An event ring, by rules A and B. The kernel publishes more entries than there
 * are slots, and it checks that two workers take each exactly once.
 */
#include "common.pml"

#define NO_ROOM_CHECK 1 /* the kernel waits for room */
#define NO_TAIL_RELEASE 2 /* rule A: the release of the tail */
#define NO_TAIL_ACQUIRE 3 /* rule A: the acquire of the tail */
#define NO_HEAD_RELEASE 4 /* rule B: a worker copies before it moves the head */
#define NO_HEAD_COMPARE 5 /* rule B: its copy is void if the head has moved */

#define SLOTS 2
#define ENTRIES 4

byte slot[SLOTS], head, tail;
byte taken[ENTRIES + 1]; /* entries are numbered from 1 */

/* muxq_ring_room(), muxq_ring_write() and muxq_ring_commit() */
proctype kernel()
{
	byte pos;

	for (pos : 0 .. ENTRIES - 1) {
		pos - head < SLOTS || without == NO_ROOM_CHECK;
		in_order(NO_TAIL_RELEASE, slot[pos % SLOTS] = pos + 1, tail = pos + 1)
	}
}

inline move_head()
{
	atomic {
		moved = head == pos || without == NO_HEAD_COMPARE;
		when(moved, head = pos + 1)
	}
}

/* muxq_take_entries() */
proctype worker()
{
	byte pos, copy;
	bool moved;

	do
	:: pos = head;
		when(without == NO_TAIL_ACQUIRE, copy = slot[pos % SLOTS]);
		tail != pos;
		in_order(NO_HEAD_RELEASE,
			 when(without != NO_TAIL_ACQUIRE, copy = slot[pos % SLOTS]), move_head());
		when(moved, assert(copy == pos + 1 && !taken[copy]); taken[copy]++)
	od
}

init
{
	byte entry;

	atomic {
		read_without();
		run kernel();
		run worker();
		run worker()
	}
	timeout;
	for (entry : 1 .. ENTRIES) {
		assert(taken[entry] == 1)
	}
}
