/* SPDX-License-Identifier: MIT */
/*
 * Scheduling: the interface between muxq.ko, libmuxq and muxqctl.
 * docs/scheduling.md says what it is for.
 *
 * An administrator makes groups and gangs. Those follow whole cgroups, or take
 * teams. A team is an fd that stands for the workers of one queue.
 *
 * A thread joins a team by mapping one page of the team's fd, shared and
 * read-only. It is in one team at most, or the mapping fails with EBUSY. It
 * leaves by MUXQ_IOC_WORKER_LEAVE, or when that page is unmapped; after the
 * latter, a new mapping may fail with EAGAIN for a moment.
 */
#ifndef _UAPI_MUXQ_SCHED_ABI_H
#define _UAPI_MUXQ_SCHED_ABI_H

#include "muxq_abi.h"

/* A name is letters, digits, '_', '-' and '.', and starts with neither of the last two. */
#define MUXQ_NAME_SIZE 32
#define MUXQ_CGROUP_PATH_SIZE 1024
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

/* Remove the group. Fails with ENOENT, or with EBUSY for MUXQ_IOC_TEAM or _FOLLOW. */
#define MUXQ_GROUP_REMOVE (1U << 0)

/**
 * struct muxq_group_config - the argument of MUXQ_IOC_SET_GROUP
 * @name: of the group to make or change, padded with zeroes
 * @entitlement: in cores
 * @owner: the user who may make teams in it
 * @flags: MUXQ_GROUP_*
 * @pad: must be 0
 * @cgroup: the address of an absolute path, or of "" for none; 0 keeps it. The
 *	group follows the cgroup at that path whenever there is one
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
	__u32 pad;
	__aligned_u64 cgroup;
	__u32 reserved[2];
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

/* From a gang's new member: what adjtimex() says, which a module cannot ask. */
#define MUXQ_CLOCK_SYNCHRONISED (1U << 8)
#define MUXQ_CLOCK_UNSYNCHRONISED (1U << 9)

/* The cgroup was made for this. Once it has emptied, the module removes it. */
#define MUXQ_FOLLOW_OWN (1U << 0)
/* Stop following it. This takes CAP_SYS_ADMIN, no name and no other flag. */
#define MUXQ_FOLLOW_STOP (1U << 1)

/**
 * struct muxq_follow - the argument of MUXQ_IOC_FOLLOW
 * @group: a name padded with zeroes, or none
 * @gang: the same; exactly one is given
 * @cgroup: an fd of a directory of cgroup v2, whose cgroup.freeze the caller may write
 * @flags: MUXQ_FOLLOW_* and MUXQ_CLOCK_*
 * @reserved: must be 0
 *
 * The group or gang follows that cgroup, with all below it, until it is removed.
 * Fails with ENOENT, with EPERM unless the caller is the owner or has CAP_SYS_ADMIN,
 * with EMEDIUMTYPE for the fd, with EMFILE at a limit, and with EEXIST if the cgroup
 * is followed already or, for a group, one above or below it is in a group.
 */
struct muxq_follow {
	char group[MUXQ_NAME_SIZE];
	char gang[MUXQ_NAME_SIZE];
	__s32 cgroup;
	__u32 flags;
	__u32 reserved[6];
};

/* Give each worker a short slice, so that it runs soon after it wakes. */
#define MUXQ_TEAM_COSCHED (1U << 0)
/* The shortest that Linux accepts, from 6.12. */
#define MUXQ_COSCHED_SLICE_NS 100000

/**
 * struct muxq_team_setup - the argument of MUXQ_IOC_TEAM
 * @group: a name padded with zeroes, or none
 * @gang: the same; a team is not in both
 * @flags: MUXQ_TEAM_* and MUXQ_CLOCK_*
 * @reserved: must be 0
 *
 * Fails with ENOENT, with EPERM unless the caller's effective user owns the
 * group or gang, with EBUSY if the queue is in one already, and with EMFILE at a limit.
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
/* Before the first wait: a group follows its cgroup, so its CPUs are not its own. */
#define MUXQ_WORKER_IN_JOB (1U << 3)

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
/* Needs a queue. Returns the team's fd, which closes on exec. */
#define MUXQ_IOC_TEAM _IOW(MUXQ_IOC_TYPE, 0x72, struct muxq_team_setup)
#define MUXQ_IOC_SET_SLOTS _IOW(MUXQ_IOC_TYPE, 0x73, struct muxq_slots_config)
#define MUXQ_IOC_SET_GANG _IOW(MUXQ_IOC_TYPE, 0x74, struct muxq_gang_config)
#define MUXQ_IOC_FOLLOW _IOW(MUXQ_IOC_TYPE, 0x75, struct muxq_follow)
/* Let go of the cgroups that have gone now, and not within 0.2 s. */
#define MUXQ_IOC_SWEEP _IO(MUXQ_IOC_TYPE, 0x76)

/*
 * On a team's fd. Each fails with ESRCH unless the caller has joined that team.
 *
 * WAIT is MUXQ_IOC_WAIT, and also waits for a core or a slot, so it needs a group
 * or a gang. A wait that fails may leave the caller with no core.
 */
#define MUXQ_IOC_WORKER_WAIT _IOW(MUXQ_IOC_TYPE, 0x78, struct muxq_sleep)
/* The caller's affinity is its own again, and so shows where it may run. */
#define MUXQ_IOC_WORKER_UNPINNED _IO(MUXQ_IOC_TYPE, 0x7a)
/* Returns once the caller has its own policy and priority back. */
#define MUXQ_IOC_WORKER_LEAVE _IO(MUXQ_IOC_TYPE, 0x7b)

#endif /* _UAPI_MUXQ_SCHED_ABI_H */
