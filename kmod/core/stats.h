/* SPDX-License-Identifier: GPL-2.0-only */
/* Counters. Each is kept twice on every CPU: for its queue, and for all. */
#ifndef _MUXQ_STATS_H
#define _MUXQ_STATS_H

#include <linux/percpu.h>
#include <linux/types.h>

/* Bucket N has the delays of up to 2^N us that no earlier one has. The last has no end. */
#define MUXQ_DELAY_BUCKETS 24
#define MUXQ_EXTENSION_STATS 9

/* docs/sysfs.md says what each one means. */
enum muxq_stat {
	/* These three go down as well as up. */
	MUXQ_STAT_QUEUES,
	MUXQ_STAT_SOURCES,
	MUXQ_STAT_DEPTH,

	MUXQ_STAT_MERGED,
	MUXQ_STAT_SELECTED,
	MUXQ_STAT_OVERFLOWS,
	MUXQ_STAT_POSTS,
	MUXQ_STAT_REQUEUES,
	MUXQ_STAT_BY_CALLBACK,
	MUXQ_STAT_BY_WORKER,
	MUXQ_STAT_BY_MUXER,
	MUXQ_STAT_WORKER_BATCHES,
	MUXQ_STAT_MUXER_BATCHES,
	MUXQ_STAT_WORKER_WAKEUPS,
	MUXQ_STAT_MUXER_WAKEUPS,
	MUXQ_STAT_WAITS,
	MUXQ_STAT_KICKS,
	MUXQ_STAT_BLOCKS,
	MUXQ_STAT_OVERDUE,
	MUXQ_STAT_OFFERS,
	MUXQ_STAT_DELAY_NS,
	MUXQ_STAT_DELAY_SAMPLES,

	/* The first of those that an extension names and counts. */
	MUXQ_STAT_EXTENSION,

	/* The first bucket. These come last, to keep the hot counters together. */
	MUXQ_STAT_DELAYS = MUXQ_STAT_EXTENSION + MUXQ_EXTENSION_STATS,
	MUXQ_NR_STATS = MUXQ_STAT_DELAYS + MUXQ_DELAY_BUCKETS,
};

struct muxq_stats {
	long count[MUXQ_NR_STATS];
};

DECLARE_PER_CPU(struct muxq_stats, muxq_stats);

static __always_inline void muxq_stats_add(struct muxq_stats __percpu *stats,
					   enum muxq_stat stat, long n)
{
	this_cpu_add(stats->count[stat], n);
	this_cpu_add(muxq_stats.count[stat], n);
}

/* A figure that users see: the sum of the counters in the bit mask @stats. */
struct muxq_figure {
	const char *name;
	unsigned long stats;
};

static_assert(MUXQ_NR_STATS <= BITS_PER_LONG);

/* Each ends with an entry that has no name. */
extern struct muxq_figure muxq_totals[];
extern struct muxq_figure muxq_delays[];

long muxq_figure_total(const struct muxq_figure *figure,
		       struct muxq_stats __percpu *stats);

extern struct kobject *muxq_sysfs_root;

struct muxq_resource;

int muxq_sysfs_init(struct muxq_resource *const *resources,
		    const char *const *counters);
void muxq_sysfs_exit(void);

#endif /* _MUXQ_STATS_H */
