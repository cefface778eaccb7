/* SPDX-License-Identifier: MIT */
/*
 * The interface between muxq.ko and libmuxq. Applications use <muxq.h>.
 *
 * A process opens /dev/muxq, calls MUXQ_IOC_SETUP once and maps the result:
 *
 *	struct muxq_shared | event rings | return ring | ownership words
 *
 * Unmapping it stops the queue and removes its sources.
 *
 * Event ring 0 is the shared ring, whose entries are for any worker. Each of the
 * others is a lane. A lane has at most one runner: the worker that got its ticket
 * from MUXQ_IOC_WAIT. Other workers leave its entries alone unless the kernel has
 * offered them, or they may not wait. That is a courtesy: any claim is safe.
 *
 * The kernel keeps its own copy of every position and flag that it writes,
 * and bounds everything that it reads.
 *
 * Memory ordering
 * ===============
 *
 * Comments in the module and in the library refer to these rules by letter. G and H
 * are in muxq_engine_abi.h.
 *
 * A. Publishing. The kernel queues the ownership word, writes the entry, and
 *    stores @tail with release. A worker loads @tail with acquire.
 *
 * B. Claiming. A worker copies entries, and then advances @head by a
 *    compare-and-swap; if that fails, the copies are void. The kernel loads
 *    @head with acquire before it writes over an entry.
 *
 * C. Ownership. Each change to a word is a fully ordered compare-and-swap,
 *    made even when the value stays the same. So whatever made a source ready
 *    is visible to the claim that follows, and one owner's writes to the next.
 *
 * D. Returning. A worker swaps a handle into an empty entry. The kernel empties
 *    the entry, and then stores @return_head with release. A worker loads
 *    @return_head with acquire. Workers pass on @return_hint with release and
 *    acquire, so that no entry is seen full before those ahead of it.
 *
 * E. Sleeping. The kernel adds to @sleepers, clears @timing or sets FULL, issues
 *    a full barrier, and reads the return ring or @head. A worker writes the
 *    return ring or @head, issues a full barrier, and reads those three. At
 *    least one of them sees the other.
 *
 * F. Checking without waiting. UNSERVED is set before work leaves the return
 *    ring, and cleared with release after it is published. A worker that loads
 *    the return ring, @flags and each @tail with acquire, in that order,
 *    therefore finds each piece of work in one of them.
 *
 * I. News. Whoever leaves work outside a runner's lane then adds to @news, fully
 *    ordered. A runner loads @news with acquire before it checks for such work,
 *    and need not check again while the value stays. @offers does the same for
 *    the @offered of all lanes.
 */
#ifndef _UAPI_MUXQ_ABI_H
#define _UAPI_MUXQ_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define MUXQ_ABI_VERSION 4

#define MUXQ_RING_ENTRIES_MIN 2
#define MUXQ_RING_ENTRIES_MAX (1U << 16)
#define MUXQ_SOURCES_MAX (1U << 24)
#define MUXQ_POSTS_MAX (1U << 24)
#define MUXQ_PATIENCE_MIN_NS 100000
#define MUXQ_PATIENCE_MAX_NS 1000000000

/* Lanes are numbered from 1. A ticket has its lane's number in these bits. */
#define MUXQ_LANE_MASK 0x3ffU

/*
 * A source's handle is its generation above the index of its ownership word.
 * The library picks both. No source has generation 0.
 */
#define MUXQ_GENERATION_SHIFT 32

/*
 * An ownership word has the generation in its high half, and these bits.
 * A live word that is neither queued nor claimed is idle.
 */
#define MUXQ_WORD_EVENTS 0x23dfULL /* EPOLLIN to EPOLLWRBAND, and EPOLLRDHUP */
#define MUXQ_WORD_LANE_SHIFT 14 /* the lane that served it last, or 0 */
#define MUXQ_WORD_LANE ((__u64)MUXQ_LANE_MASK << MUXQ_WORD_LANE_SHIFT)
#define MUXQ_WORD_USER (7ULL << 24) /* the library's own */
#define MUXQ_WORD_LIVE (1ULL << 27) /* added, and not removed */
#define MUXQ_WORD_QUEUED (1ULL << 28) /* it has an entry in an event ring */
#define MUXQ_WORD_CLAIMED (1ULL << 29) /* a worker owns it */
#define MUXQ_WORD_RECHECK (1ULL << 30) /* woken while claimed */
#define MUXQ_WORD_AGAIN (1ULL << 31) /* publish it even if it is not ready */

/* One position of an event ring in this many is timed. */
#define MUXQ_SAMPLE_PERIOD 64

/**
 * struct muxq_entry - one event in an event ring
 * @token: as given to MUXQ_IOC_ADD or MUXQ_IOC_POST
 * @source: a handle, 0 for a posted event, or an engine's report
 * @value: as given to MUXQ_IOC_POST, or 0
 * @claimed_ns: CLOCK_MONOTONIC, written by whoever claims a timed position
 */
struct muxq_entry {
	__aligned_u64 token;
	__aligned_u64 source;
	__aligned_u64 value;
	__aligned_u64 claimed_ns;
};

/**
 * struct muxq_ends - the two ends of an event ring, in cache lines by writer
 * @tail: the position after the last published entry
 * @offered: a lane's entries before this position are for any runner
 * @ticket: a worker that has another is not, or no longer, the lane's runner
 * @head: the position of the first unclaimed entry
 * @elsewhere: counts the runner's claims from other rings, as a sign of life
 *
 * Positions only grow, and select an entry modulo the ring's size.
 */
struct muxq_ends {
	/* Written by the kernel. */
	__aligned_u64 tail;
	__aligned_u64 offered;
	__u32 ticket;
	/* private: */
	__u8 pad0[108];

	/* public: Written by workers. */
	__aligned_u64 head;
	__u32 elsewhere;
	/* private: */
	__u8 pad1[116];
};

/* Work waits in the kernel, on its way to an event ring. */
#define MUXQ_SHARED_UNSERVED (1U << 0)
/* That work waits for room. */
#define MUXQ_SHARED_FULL (1U << 1)
/* An engine has work, and needs a worker to wait or to serve. */
#define MUXQ_SHARED_CALLED (1U << 2)
/* Muxers serve all that has room. This may be cleared, and is never set again. */
#define MUXQ_SHARED_ALWAYS (1U << 3)

/**
 * struct muxq_shared - the start of the mapping
 * @news: see rule I
 * @offers: likewise
 * @flags: MUXQ_SHARED_*
 * @return_head: the position that the kernel reads next in the return ring
 * @sleepers: not 0 if a worker may be asleep, or the fd is polled
 * @timing: 1 while the patience timer runs, which also reads the return ring
 * @return_hint: no position of the return ring before this one is free
 * @ends: of the shared ring, and then of each lane
 *
 * While there are @sleepers, kick after writing the return ring, and after emptying
 * an event ring under MUXQ_SHARED_FULL. A worker that is about to wait need not,
 * if the kernel is @timing.
 *
 * An entry of the return ring is a __u64. It holds a handle, or while it is empty
 * the low 32 bits of the position that may fill it. One compare-and-swap thus both
 * reserves and fills an entry, and a preempted worker leaves no gap.
 */
struct muxq_shared {
	__aligned_u64 news;
	__u32 offers;
	__u32 flags;
	__u32 return_head;
	/* private: */
	__u8 pad0[108];

	/* public: */
	__u32 sleepers;
	__u32 timing;
	/* private: */
	__u8 pad1[120];

	/* public: */
	__u32 return_hint;
	/* private: */
	__u8 pad2[124];

	/* public: */
	struct muxq_ends ends[];
};

/* Only muxers and MUXQ_IOC_SERVE serve the queue. */
#define MUXQ_SETUP_ALWAYS (1U << 0)

/* The module has what muxq_engine_abi.h describes. */
#define MUXQ_FEATURE_ENGINE (1U << 0)
/* And what muxq_sched_abi.h does. */
#define MUXQ_FEATURE_SCHED (1U << 1)

/**
 * struct muxq_setup - the argument of MUXQ_IOC_SETUP
 * @version: MUXQ_ABI_VERSION, or the call fails with EPROTO
 * @flags: MUXQ_SETUP_*
 * @ring_entries: the size of the shared ring and the return ring, a power of two
 * @max_sources: how many ownership words the mapping has room for
 * @max_posts: how many posted events may wait behind the shared ring
 * @features: returns MUXQ_FEATURE_*
 * @events_offset: returns where the event rings start, one after another
 * @returns_offset: returns where the return ring starts
 * @words_offset: returns where the ownership words start
 * @map_size: returns the length to map, shared, at offset 0
 * @patience_ns: how long an event may wait for a busy runner, or 0 for 1 ms
 * @lanes: returns how many there are
 * @lane_entries: returns the size of each, a power of two
 * @reserved: must be 0
 */
struct muxq_setup {
	__u32 version;
	__u32 flags;
	__u32 ring_entries;
	__u32 max_sources;
	__u32 max_posts;
	__u32 features;
	__u32 events_offset;
	__u32 returns_offset;
	__u32 words_offset;
	__u32 map_size;
	__u32 patience_ns;
	__u32 lanes;
	__u32 lane_entries;
	__u32 reserved[3];
};

/* The source has no file. Only the return ring delivers it. */
#define MUXQ_CTL_NO_FILE (1U << 0)
/* The file is an epoll instance. It is never polled, and any wake-up is input. */
#define MUXQ_CTL_UNPOLLED (1U << 1)

/**
 * struct muxq_ctl - the argument of MUXQ_IOC_ADD, _MODIFY and _REMOVE
 * @source: the handle; its word must be live before the add
 * @token: for add, else 0
 * @fd: for add, else 0
 * @events: EPOLL* bits within MUXQ_WORD_EVENTS for add and modify, else 0
 * @flags: MUXQ_CTL_* for add, else 0
 * @reserved: must be 0
 */
struct muxq_ctl {
	__aligned_u64 source;
	__aligned_u64 token;
	__s32 fd;
	__u32 events;
	__u32 flags;
	__u32 reserved;
};

#define MUXQ_NO_DEADLINE (-1LL)

/**
 * struct muxq_sleep - the argument of MUXQ_IOC_WAIT
 * @deadline_ns: on CLOCK_MONOTONIC, or MUXQ_NO_DEADLINE
 * @max: how many entries the caller will try to claim, whatever the result
 * @ticket: from the caller's last wait, or 0
 */
struct muxq_sleep {
	__s64 deadline_ns;
	__u32 max;
	__u32 ticket;
};

/**
 * struct muxq_posting - the argument of MUXQ_IOC_POST
 * @token: copied to the entry
 * @value: copied to the entry
 */
struct muxq_posting {
	__aligned_u64 token;
	__aligned_u64 value;
};

#define MUXQ_SOURCE_IDLE 0
#define MUXQ_SOURCE_BACKLOG 1 /* in a selector or the shared queue */
#define MUXQ_SOURCE_QUEUED 2 /* in an event ring */
#define MUXQ_SOURCE_CLAIMED 3
#define MUXQ_SOURCE_UNFINISHED 4 /* attached, with unfinished events */

/* It has been woken since it was claimed. */
#define MUXQ_INFO_WOKEN (1U << 0)
/* Its socket has been closed. */
#define MUXQ_INFO_CLOSED (1U << 1)
/* An engine receives and sends for it. */
#define MUXQ_INFO_ATTACHED (1U << 2)

/**
 * struct muxq_source_info - what MUXQ_IOC_LIST says of a source
 * @source: the handle
 * @inode: the number of its file's inode, or 0 if it has no file
 * @age_ms: since it was last published or, in the backlog, woken; 0 if idle
 * @fd: as given to MUXQ_IOC_ADD or MUXQ_IOC_ATTACH, or -1 if it has no file
 * @state: MUXQ_SOURCE_*
 * @flags: MUXQ_INFO_*
 * @family: AF_* for an open socket or RDMA connection, else 0
 * @local_port: for AF_INET and AF_INET6, in the order of the host
 * @peer_port: the same, and 0 if it is not connected
 * @local: the address; AF_INET uses the first four bytes
 * @peer: the same
 * @kind: the name of its protocol or file, padded with zeroes
 * @unfinished: if it is attached, how many events are in the ring or in hand
 * @reserved: 0
 */
struct muxq_source_info {
	__aligned_u64 source;
	__aligned_u64 inode;
	__aligned_u64 age_ms;
	__s32 fd;
	__u16 state;
	__u16 flags;
	__u32 family;
	__u16 local_port;
	__u16 peer_port;
	__u8 local[16];
	__u8 peer[16];
	char kind[24];
	__u32 unfinished;
	__u32 reserved[7];
};

#define MUXQ_LIST_MAX 4096

/**
 * struct muxq_listing - the argument of MUXQ_IOC_LIST
 * @infos: the address of @max of struct muxq_source_info
 * @first: the lowest index of an ownership word to list
 * @max: from 1 to MUXQ_LIST_MAX
 * @reserved: must be 0
 */
struct muxq_listing {
	__aligned_u64 infos;
	__u32 first;
	__u32 max;
	__u32 reserved[4];
};

#define MUXQ_IOC_TYPE 0xB9

#define MUXQ_IOC_SETUP _IOWR(MUXQ_IOC_TYPE, 0x40, struct muxq_setup)
/* Backs another page of words with memory. Returns how many words there are. */
#define MUXQ_IOC_GROW _IO(MUXQ_IOC_TYPE, 0x41)
#define MUXQ_IOC_ADD _IOW(MUXQ_IOC_TYPE, 0x42, struct muxq_ctl)
#define MUXQ_IOC_MODIFY _IOW(MUXQ_IOC_TYPE, 0x43, struct muxq_ctl)
#define MUXQ_IOC_REMOVE _IOW(MUXQ_IOC_TYPE, 0x44, struct muxq_ctl)
/*
 * Sleeps until the caller runs a lane and has something to claim, and returns its
 * ticket. After 0, ETIME, EINTR or ESHUTDOWN, the caller runs no lane.
 */
#define MUXQ_IOC_WAIT _IOW(MUXQ_IOC_TYPE, 0x45, struct muxq_sleep)
/*
 * Serves the queue in the caller, under either policy. The argument is a value,
 * with the meaning of muxq_sleep.max. Returns 1 if a backlog remains, else 0.
 */
#define MUXQ_IOC_SERVE _IO(MUXQ_IOC_TYPE, 0x46)
/* Empties the return ring, and has the queue served as its policy says. */
#define MUXQ_IOC_KICK _IO(MUXQ_IOC_TYPE, 0x47)
#define MUXQ_IOC_POST _IOW(MUXQ_IOC_TYPE, 0x48, struct muxq_posting)
/* Ends this and every later MUXQ_IOC_WAIT, and leaves the fd readable. */
#define MUXQ_IOC_STOP _IO(MUXQ_IOC_TYPE, 0x49)
/*
 * Describes sources in the order of their words, and returns how many: 0 at the
 * end. This alone is also for other processes, which get the fd from
 * pidfd_getfd(). They must be the user who opened it, or have CAP_SYS_PTRACE.
 */
#define MUXQ_IOC_LIST _IOW(MUXQ_IOC_TYPE, 0x4a, struct muxq_listing)

#endif /* _UAPI_MUXQ_ABI_H */
