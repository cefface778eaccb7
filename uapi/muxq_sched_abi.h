/* SPDX-License-Identifier: MIT */
/*
 * Scheduling: the interface between muxq.ko and libmuxq, the preloaded library
 * and muxqctl. docs/scheduling.md says what it is for.
 *
 * An administrator sets the managed CPUs, and makes groups. A program asks for
 * a team: an fd that stands for the workers of one queue or, if it was asked of
 * a file with no queue, for threads that each wait by their own means.
 *
 * A thread joins a team by mapping one page of the team's fd, shared and
 * read-only. It is in one team at most, or the mapping fails with EBUSY. It
 * leaves by MUXQ_IOC_WORKER_LEAVE, or when that page is unmapped. A team with no
 * queue may be inherited: whoever has the fd may join.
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

/* Run a woken worker ahead of other tasks, as far as its rlimits allow. */
#define MUXQ_TEAM_COSCHED (1U << 0)

/**
 * struct muxq_team_setup - the argument of MUXQ_IOC_TEAM
 * @group: a name padded with zeroes, or none
 * @flags: MUXQ_TEAM_*
 * @reserved: must be 0
 *
 * Fails with ENOENT, with EPERM unless the caller's effective user owns the
 * group, and with EBUSY if the queue has a team.
 */
struct muxq_team_setup {
	char group[MUXQ_NAME_SIZE];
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

/* On /dev/muxq. The first two need CAP_SYS_ADMIN. */
#define MUXQ_IOC_SET_CORES _IOW(MUXQ_IOC_TYPE, 0x70, struct muxq_cores_config)
#define MUXQ_IOC_SET_GROUP _IOW(MUXQ_IOC_TYPE, 0x71, struct muxq_group_config)
/* Returns the team's fd, which closes on exec. */
#define MUXQ_IOC_TEAM _IOW(MUXQ_IOC_TYPE, 0x72, struct muxq_team_setup)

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

#endif /* _UAPI_MUXQ_SCHED_ABI_H */
