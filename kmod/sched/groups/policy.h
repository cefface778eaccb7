/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Who should run: pure functions, with no lock, clock or task in them. The tests
 * compile them in user space, and bring their own bitmaps.
 */
#ifndef _MUXQ_POLICY_H
#define _MUXQ_POLICY_H

#ifdef __KERNEL__
#include <linux/bitmap.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/string.h>
#endif

/* What a group asks for, and what it gets. */
struct muxq_share {
	const unsigned long *cpus; /* where its workers may run */
	u32 entitlement;
	u32 demand;

	/* Working values of muxq_allot(). */
	u32 wanted;
	u32 target;
	u32 placed;
	bool favoured;
};

/**
 * struct muxq_allotment - the arguments and the result of muxq_allot()
 * @nr_cpus: the length of each bitmap and of @owners
 * @usable: the cores to share out
 * @owners: who has each core, or NULL; replaced by who should have it
 * @shares: those that have waited longest for a favour first; reordered
 * @nr_shares: how many
 * @favoured: room for @nr_shares pointers
 * @levels: room for @nr_cpus + 1 counts
 * @loose: room for a bitmap
 * @taken: room for a bitmap
 */
struct muxq_allotment {
	u32 nr_cpus;
	const unsigned long *usable;
	struct muxq_share **owners;
	struct muxq_share **shares;
	u32 nr_shares;

	struct muxq_share **favoured;
	u32 *levels;
	unsigned long *loose;
	unsigned long *taken;
};

void muxq_allot(struct muxq_allotment *allot);

u32 muxq_job_demand(u32 runnable, u64 used_ns, u64 elapsed_ns, u32 entitlement);
u64 muxq_intruder_pause(u64 used_ns, u64 elapsed_ns);

#endif /* _MUXQ_POLICY_H */
