/* SPDX-License-Identifier: MIT */
/*
 * A selector's ring and its overflow. One CPU selects more items than there are
 * slots, and it checks that a server drains each exactly once, and in order.
 */
#include "common.pml"

#define NO_ROOM_CHECK 1 /* a full ring overflows */
#define NO_OVERFLOW_CHECK 2 /* the ring gets nothing behind an overflow */
#define NO_TAIL_RELEASE 3 /* the release of the tail */
#define NO_HEAD_RELEASE 4 /* the release of the head */
#define NO_OVERFLOW_FIRST 5 /* a drain loads the overflow before the tail */
#define NO_NEXT_DRAIN 6 /* an overflow that starts later waits for the next drain */

#define SLOTS 2
#define ITEMS 6

byte slot[SLOTS], head, tail;
chan overflow = [ITEMS] of { byte };
byte drained; /* items are numbered from 1 */

/* muxq_select() */
proctype cpu()
{
	byte item;

	for (item : 1 .. ITEMS) {
		if
		:: (tail - head == SLOTS && without != NO_ROOM_CHECK) ||
		   (len(overflow) && without != NO_OVERFLOW_CHECK) -> overflow!item
		:: else ->
			byte pos = tail;
			in_order(NO_TAIL_RELEASE, slot[pos % SLOTS] = item, tail = pos + 1)
		fi
	}
}

#define take(item) drained++; assert(item == drained)

inline take_ring()
{
	do
	:: pos != end -> take(slot[pos % SLOTS]); pos++
	:: else -> break
	od
}

/* muxq_selector_drain() */
proctype server()
{
	byte pos, end, item;
	bool overflowed;

	do
	:: tail != head || len(overflow);
		in_order(NO_OVERFLOW_FIRST, overflowed = len(overflow) > 0, end = tail);
		in_order(NO_HEAD_RELEASE, take_ring(), head = end);
		atomic {
			do
			:: len(overflow) && (overflowed || without == NO_NEXT_DRAIN) ->
				overflow?item; take(item)
			:: else -> break
			od
		}
	od
}

init
{
	atomic {
		read_without();
		run cpu();
		run server()
	}
	timeout;
	assert(drained == ITEMS)
}
