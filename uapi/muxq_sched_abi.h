/* SPDX-License-Identifier: MIT */
/*
 * Scheduling: the interface between muxq.ko and libmuxq, the preloaded library
 * and muxqctl. docs/scheduling.md says what it is for.
 *
 * An administrator makes groups and gangs. A program asks for a team: an fd that
 * stands for the workers of one queue or, if it was asked of a file with no
 * queue, for threads that each wait by their own means.
 *
 * A thread joins a team by mapping one page of the team's fd, shared and
 * read-only. It is in one team at most, or the mapping fails with EBUSY. It
 * leaves by MUXQ_IOC_WORKER_LEAVE, or when that page is unmapped; after the
 * latter, a new mapping may fail with EAGAIN for a moment. A team with no queue
 * may be inherited: whoever has the fd may join.
 */
#ifndef _UAPI_MUXQ_SCHED_ABI_H
#define _UAPI_MUXQ_SCHED_ABI_H

#include "muxq_abi.h"

/* A name is letters, digits, '_', '-' and '.', and starts with neither of the last two. */
#define MUXQ_NAME_SIZE 32
#define MUXQ_GROUPS_MAX 1024
#define MUXQ_PERIOD_MIN_US 1000
#define MUXQ_PERIOD_DEFAULT_US 10000
#define MUXQ_PERIOD_MAX_US 1000000

/**
 * struct muxq_cores_config - the argument of MUXQ_IOC_SET_CORES
 * @cpus: the address of the managed CPUs, as for sched_setaffinity(); 0 keeps them
 * @cpus_size: their size in bytes
 * @period_us: how often cores are shared out; 0 keeps it
 * @reserved: must be 0
 *
 * Fails with ERANGE for the period, ENODEV if a CPU does not exist, and ENOSPC
 * if the groups are entitled to more.
 */
struct muxq_cores_config {
	__aligned_u64 cpus;
	__u32 cpus_size;
	__u32 period_us;
	__u32 reserved[4];
};

/* Remove the group. Fails with ENOENT, or with EBUSY while it has a team. */
#define MUXQ_GROUP_REMOVE (1U << 0)

/**
 * struct muxq_group_config - the argument of MUXQ_IOC_SET_GROUP
 * @name: of the group to make or change, padded with zeroes
 * @entitlement: in cores
 * @owner: the user who may make teams in it
 * @flags: MUXQ_GROUP_*
 * @reserved: must be 0
 *
 * Fails with ENOSPC if entitlements would exceed the managed CPUs, and with
 * EMFILE at MUXQ_GROUPS_MAX.
 */
struct muxq_group_config {
	char name[MUXQ_NAME_SIZE];
	__u32 entitlement;
	__u32 owner;
	__u32 flags;
	__u32 reserved[5];
};

#define MUXQ_GANGS_MAX 256
#define MUXQ_GANG_TEAMS_MAX 1024
#define MUXQ_SLOTS_DEFAULT 4
#define MUXQ_SLOTS_MAX 256
#define MUXQ_SLOT_MIN_US 1000
#define MUXQ_SLOT_DEFAULT_US 100000
#define MUXQ_SLOT_MAX_US 60000000

/**
 * struct muxq_slots_config - the argument of MUXQ_IOC_SET_SLOTS
 * @count: how many slots make a cycle; 0 keeps it
 * @length_us: of each; 0 keeps it
 * @reserved: must be 0
 *
 * Slot (CLOCK_REALTIME / length) % count is the current one. Fails with ERANGE.
 */
struct muxq_slots_config {
	__u32 count;
	__u32 length_us;
	__u32 reserved[6];
};

/* Remove the gang. Fails with ENOENT, or with EBUSY while it has a team. */
#define MUXQ_GANG_REMOVE (1U << 0)
/* Fail with EEXIST if there is such a gang. A new one goes with its last team. */
#define MUXQ_GANG_TRANSIENT (1U << 1)

/* Take the slot from the name, in the same way on every machine. */
#define MUXQ_SLOT_BY_NAME (~0U)

/**
 * struct muxq_gang_config - the argument of MUXQ_IOC_SET_GANG
 * @name: of the gang to make or change, padded with zeroes
 * @cpus: the address of the CPUs that it runs on; 0 for all
 * @cpus_size: their size in bytes
 * @slot: its own slot, modulo their count, or MUXQ_SLOT_BY_NAME
 * @owner: the user who may make teams in it
 * @flags: MUXQ_GANG_*
 * @reserved: must be 0
 *
 * Fails with ENODEV if a CPU does not exist, and with EMFILE at MUXQ_GANGS_MAX.
 */
struct muxq_gang_config {
	char name[MUXQ_NAME_SIZE];
	__aligned_u64 cpus;
	__u32 cpus_size;
	__u32 slot;
	__u32 owner;
	__u32 flags;
	__u32 reserved[6];
};

/* Run a woken worker ahead of other tasks, as far as its rlimits allow. */
#define MUXQ_TEAM_COSCHED (1U << 0)

/**
 * struct muxq_team_setup - the argument of MUXQ_IOC_TEAM
 * @group: a name padded with zeroes, or none
 * @gang: the same; a team is not in both
 * @flags: MUXQ_TEAM_*
 * @reserved: must be 0
 *
 * Fails with ENOENT, with EPERM unless the caller's effective user owns the
 * group or gang, with EBUSY if the queue has a team, and with EMFILE at a limit.
 */
struct muxq_team_setup {
	char group[MUXQ_NAME_SIZE];
	char gang[MUXQ_NAME_SIZE];
	__u32 flags;
	__u32 reserved[7];
};

/* Call MUXQ_IOC_WORKER_WAIT before taking more work. This may come at any time. */
#define MUXQ_WORKER_YIELD (1U << 0)
/* After a wait: run on @cpu alone. If that fails with EINVAL, do as for UNPIN. */
#define MUXQ_WORKER_PIN (1U << 1)
/* After a wait: restore the thread's own CPUs, say so, and wait again. */
#define MUXQ_WORKER_UNPIN (1U << 2)

/**
 * struct muxq_worker_page - what the kernel tells one worker
 * @flags: MUXQ_WORKER_*
 * @cpu: for MUXQ_WORKER_PIN
 *
 * A module cannot read a cpuset, so the worker asks sched_setaffinity().
 */
struct muxq_worker_page {
	__u32 flags;
	__u32 cpu;
};

/* On /dev/muxq. Each MUXQ_IOC_SET_* needs CAP_SYS_ADMIN. */
#define MUXQ_IOC_SET_CORES _IOW(MUXQ_IOC_TYPE, 0x70, struct muxq_cores_config)
#define MUXQ_IOC_SET_GROUP _IOW(MUXQ_IOC_TYPE, 0x71, struct muxq_group_config)
/* Returns the team's fd, which closes on exec. */
#define MUXQ_IOC_TEAM _IOW(MUXQ_IOC_TYPE, 0x72, struct muxq_team_setup)
#define MUXQ_IOC_SET_SLOTS _IOW(MUXQ_IOC_TYPE, 0x73, struct muxq_slots_config)
#define MUXQ_IOC_SET_GANG _IOW(MUXQ_IOC_TYPE, 0x74, struct muxq_gang_config)

/*
 * On a team's fd. Each fails with ESRCH unless the caller has joined that team.
 *
 * With a queue, WAIT is MUXQ_IOC_WAIT, and also waits for a core. Without, the
 * caller has work, and waits for a core alone; it calls IDLE before it blocks
 * by its own means. A wait that fails may leave the caller with no core.
 */
#define MUXQ_IOC_WORKER_WAIT _IOW(MUXQ_IOC_TYPE, 0x78, struct muxq_sleep)
#define MUXQ_IOC_WORKER_IDLE _IO(MUXQ_IOC_TYPE, 0x79)
/* The caller's affinity is its own again, and so shows where it may run. */
#define MUXQ_IOC_WORKER_UNPINNED _IO(MUXQ_IOC_TYPE, 0x7a)
/* Returns once the caller has its own policy and priority back. */
#define MUXQ_IOC_WORKER_LEAVE _IO(MUXQ_IOC_TYPE, 0x7b)

/* The launcher's job has work. This lapses once the gang has run for 0.5 s. */
#define MUXQ_GANG_REPORT_BUSY (1U << 0)
/* What adjtimex() says of the clock, which a module cannot ask. At most one. */
#define MUXQ_GANG_REPORT_SYNCHRONISED (1U << 1)
#define MUXQ_GANG_REPORT_UNSYNCHRONISED (1U << 2)

/*
 * On the fd of a team in a gang, from any thread. These serve a launcher, whose
 * job has no workers.
 *
 * The argument of REPORT is a value: MUXQ_GANG_REPORT_*. That of FREEZER is an fd
 * of cgroup.freeze, open for writing. That cgroup is frozen whenever the gang is
 * stopped, until the team's fd is closed.
 */
#define MUXQ_IOC_GANG_REPORT _IO(MUXQ_IOC_TYPE, 0x7c)
#define MUXQ_IOC_GANG_FREEZER _IO(MUXQ_IOC_TYPE, 0x7d)

#endif /* _UAPI_MUXQ_SCHED_ABI_H */
