/* SPDX-License-Identifier: MIT */
/*
 * The interface between muxq.ko and libmuxq. Applications use <muxq.h>.
 *
 * A process opens /dev/muxq, calls MUXQ_IOC_SETUP once and maps the result:
 *
 *	struct muxq_shared | event ring | return ring | ownership words
 *
 * Unmapping it stops the queue and removes its sources.
 *
 * The kernel keeps its own copy of every position and flag that it writes,
 * and bounds everything that it reads.
 *
 * Memory ordering
 * ===============
 *
 * Comments in the module and in the library refer to these rules by letter.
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
 * D. Returning. A worker swaps a handle into an empty slot. The kernel empties
 *    the slot, and then stores @return_head with release. A worker loads
 *    @return_head with acquire. Workers pass on @return_hint with release and
 *    acquire, so that no slot is seen full before those ahead of it.
 *
 * E. Sleeping. The kernel sets NEED_WAKE or FULL, issues a full barrier, and
 *    looks at the return ring or @head. A worker writes the return ring or
 *    @head, issues a full barrier, and looks at @flags. At least one of them
 *    sees the other.
 *
 * F. Looking without waiting. UNSERVED is set before work leaves the return
 *    ring, and cleared with release after it is published. A worker that loads
 *    the return ring, @flags and @tail with acquire, in that order, therefore
 *    finds each piece of work in one of them.
 */
#ifndef _UAPI_MUXQ_ABI_H
#define _UAPI_MUXQ_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define MUXQ_ABI_VERSION 2

#define MUXQ_RING_ENTRIES_MIN 2
#define MUXQ_RING_ENTRIES_MAX (1U << 16)
#define MUXQ_SOURCES_MAX (1U << 24)
#define MUXQ_POSTS_MAX (1U << 24)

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
#define MUXQ_WORD_LIVE (1ULL << 16) /* added, and not removed */
#define MUXQ_WORD_QUEUED (1ULL << 17) /* it has an entry in the event ring */
#define MUXQ_WORD_CLAIMED (1ULL << 18) /* a worker owns it */
#define MUXQ_WORD_RECHECK (1ULL << 19) /* woken while claimed */
#define MUXQ_WORD_AGAIN (1ULL << 20) /* publish it even if it is not ready */
#define MUXQ_WORD_USER (0xffULL << 24) /* the library's own */

/* One position of the event ring in this many is timed. */
#define MUXQ_SAMPLE_PERIOD 64

/**
 * struct muxq_entry - a slot of the event ring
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

/* Work waits in the kernel, on its way to the event ring. */
#define MUXQ_SHARED_UNSERVED (1U << 0)
/* A worker sleeps or the fd is polled. Kick after writing the return ring. */
#define MUXQ_SHARED_NEED_WAKE (1U << 1)
/* That work waits for room. With NEED_WAKE, kick after emptying the ring. */
#define MUXQ_SHARED_FULL (1U << 2)
/* An engine has work, and needs a worker to wait or to serve. */
#define MUXQ_SHARED_CALLED (1U << 3)

/**
 * struct muxq_shared - the start of the mapping, in cache lines by writer
 * @tail: the position after the last published entry
 * @flags: MUXQ_SHARED_*
 * @return_head: the position that the kernel reads next in the return ring
 * @head: the position of the first unclaimed entry
 * @return_hint: no position of the return ring before this one is free
 *
 * Positions only grow, and select a slot modulo the ring's size. A slot of the
 * return ring is a __u64. It holds a handle, or while it is empty the low 32
 * bits of the position that may fill it. One compare-and-swap thus both
 * reserves and fills a slot, and a preempted worker leaves no gap.
 */
struct muxq_shared {
	/* Written by the kernel. */
	__aligned_u64 tail;
	__u32 flags;
	__u32 return_head;
	/* private: */
	__u8 pad0[112];

	/* public: Written by workers. */
	__aligned_u64 head;
	/* private: */
	__u8 pad1[120];
	/* public: */
	__u32 return_hint;
	/* private: */
	__u8 pad2[124];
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
 * @ring_entries: the size of both rings, a power of two
 * @max_sources: how many ownership words the mapping has room for
 * @max_posts: how many posted events may wait behind the event ring
 * @features: returns MUXQ_FEATURE_*
 * @events_offset: returns where the event ring starts
 * @returns_offset: returns where the return ring starts
 * @words_offset: returns where the ownership words start
 * @map_size: returns the length to map, shared, at offset 0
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
	__u32 reserved[6];
};

/* The source has no file. Only the return ring delivers it. */
#define MUXQ_CTL_NO_FILE (1U << 0)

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
 * @reserved: must be 0
 */
struct muxq_sleep {
	__s64 deadline_ns;
	__u32 max;
	__u32 reserved;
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
#define MUXQ_SOURCE_QUEUED 2 /* in the event ring */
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
/* Sleeps until the event ring has an entry, or ETIME, EINTR or ESHUTDOWN. */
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
