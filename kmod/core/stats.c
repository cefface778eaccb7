// SPDX-License-Identifier: GPL-2.0-only
/* /sys/kernel/muxq: totals, delays, refusals, and each selector and muxer. */
#include <linux/cpumask.h>
#include <linux/kobject.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "quota.h"
#include "stats.h"

DEFINE_PER_CPU(struct muxq_stats, muxq_stats);
struct kobject *muxq_sysfs_root;

#define STAT(name) BIT(MUXQ_STAT_##name)
#define ARRIVALS (STAT(BY_CALLBACK) | STAT(SELECTED) | STAT(MERGED))

struct muxq_figure muxq_totals[] __ro_after_init = {
	{ "queues", STAT(QUEUES) },
	{ "sources", STAT(SOURCES) },
	{ "depth", STAT(DEPTH) },
	{ "arrivals", ARRIVALS },
	{ "posts", STAT(POSTS) },
	{ "requeues", STAT(REQUEUES) },
	{ "events", STAT(BY_CALLBACK) | STAT(BY_WORKER) | STAT(BY_MUXER) },
	{ "served_by_callback", STAT(BY_CALLBACK) },
	{ "served_by_worker", STAT(BY_WORKER) },
	{ "served_by_muxer", STAT(BY_MUXER) },
	{ "batches", STAT(WORKER_BATCHES) | STAT(MUXER_BATCHES) },
	{ "worker_wakeups", STAT(WORKER_WAKEUPS) },
	{ "muxer_wakeups", STAT(MUXER_WAKEUPS) },
	{ "waits", STAT(WAITS) },
	{ "kicks", STAT(KICKS) },
	{ "blocks", STAT(BLOCKS) },
	{ "overdue", STAT(OVERDUE) },
	{ "offers", STAT(OFFERS) },
	{ "delay_ns", STAT(DELAY_NS) },
	{ "delay_samples", STAT(DELAY_SAMPLES) },
	/* Room for the extension's, and for the end. */
	[MUXQ_NR_STATS] = {}
};

static const struct muxq_figure muxq_selector_figures[] = {
	{ "arrivals", ARRIVALS },
	{ "direct", STAT(BY_CALLBACK) },
	{ "queued", STAT(SELECTED) },
	{ "overflows", STAT(OVERFLOWS) },
	{}
};

static const struct muxq_figure muxq_muxer_figures[] = {
	{ "events", STAT(BY_MUXER) },
	{ "batches", STAT(MUXER_BATCHES) },
	{ "wakeups", STAT(MUXER_WAKEUPS) },
	{}
};

struct muxq_figure muxq_delays[MUXQ_DELAY_BUCKETS + 1] __ro_after_init;

#define MUXQ_ALL_CPUS (-1)

struct muxq_file {
	struct kobj_attribute attr;
	const struct muxq_figure *figure;
	int cpu;
};

struct muxq_dir {
	struct list_head link;
	struct kobject *kobj;
	struct muxq_file files[];
};

/* Children before their parents. */
static LIST_HEAD(muxq_dirs);

static long muxq_figure_on(const struct muxq_figure *figure,
			   struct muxq_stats __percpu *stats, int cpu)
{
	unsigned int stat;
	long sum = 0;

	for_each_set_bit(stat, &figure->stats, MUXQ_NR_STATS)
		sum += READ_ONCE(per_cpu_ptr(stats, cpu)->count[stat]);
	return sum;
}

/**
 * muxq_figure_total() - add up a figure over all CPUs
 * @figure: what to add up
 * @stats: one queue's counters, or the module's
 *
 * Return: the sum. It is no snapshot, so one that comes out below 0 reads as 0.
 */
long muxq_figure_total(const struct muxq_figure *figure,
		       struct muxq_stats __percpu *stats)
{
	long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += muxq_figure_on(figure, stats, cpu);
	return max(sum, 0L);
}

static ssize_t muxq_file_show(struct kobject *kobj, struct kobj_attribute *attr,
			      char *buf)
{
	struct muxq_file *file = container_of(attr, struct muxq_file, attr);
	long value;

	if (file->cpu == MUXQ_ALL_CPUS)
		value = muxq_figure_total(file->figure, &muxq_stats);
	else
		value = muxq_figure_on(file->figure, &muxq_stats, file->cpu);
	return sysfs_emit(buf, "%ld\n", value);
}

/* Returns NULL on failure, and leaves the remains to muxq_sysfs_exit(). */
static struct kobject *muxq_dir_create(struct kobject *parent, const char *name,
				       const struct muxq_figure *figures,
				       int cpu)
{
	struct muxq_dir *dir;
	size_t i, n = 0;

	while (figures && figures[n].name)
		n++;
	dir = kzalloc(struct_size(dir, files, n), GFP_KERNEL);
	if (!dir)
		return NULL;
	list_add(&dir->link, &muxq_dirs);

	dir->kobj = kobject_create_and_add(name, parent);
	if (!dir->kobj)
		return NULL;

	for (i = 0; i < n; i++) {
		struct muxq_file *file = &dir->files[i];

		sysfs_attr_init(&file->attr.attr);
		file->attr.attr.name = figures[i].name;
		file->attr.attr.mode = 0444;
		file->attr.show = muxq_file_show;
		file->figure = &figures[i];
		file->cpu = cpu;
		if (sysfs_create_file(dir->kobj, &file->attr.attr))
			return NULL;
	}
	return dir->kobj;
}

static bool muxq_cpu_dirs_create(struct kobject *root, const char *name,
				 const struct muxq_figure *figures)
{
	struct kobject *parent = muxq_dir_create(root, name, NULL, 0);
	char number[12];
	int cpu;

	if (!parent)
		return false;
	for_each_possible_cpu(cpu) {
		snprintf(number, sizeof(number), "%d", cpu);
		if (!muxq_dir_create(parent, number, figures, cpu))
			return false;
	}
	return true;
}

static bool muxq_refusals_dir_create(struct kobject *root,
				     struct muxq_resource *const *resources)
{
	struct kobject *dir = muxq_dir_create(root, "refusals", NULL, 0);

	for (; dir && *resources; resources++)
		if (sysfs_create_file(dir, &(*resources)->refusals.attr))
			return false;
	return dir;
}

/* A bucket is named for its longest delay, in microseconds. */
static void __init muxq_name_delays(void)
{
	static char names[MUXQ_DELAY_BUCKETS][sizeof("4294967295")];
	unsigned int i;

	for (i = 0; i < MUXQ_DELAY_BUCKETS; i++) {
		snprintf(names[i], sizeof(names[i]), "%u", 1U << i);
		muxq_delays[i].name = names[i];
		muxq_delays[i].stats = BIT(MUXQ_STAT_DELAYS + i);
	}
	muxq_delays[MUXQ_DELAY_BUCKETS - 1].name = "inf";
}

/**
 * muxq_sysfs_init() - create /sys/kernel/muxq
 * @resources: those that have limits, and then NULL
 * @counters: the names of the extension's MUXQ_EXTENSION_STATS counters, or NULL
 *
 * Return: 0 or -ENOMEM.
 */
int __init muxq_sysfs_init(struct muxq_resource *const *resources,
			   const char *const *counters)
{
	struct muxq_figure *figure = muxq_totals;
	struct kobject *root;
	unsigned int i;

	while (figure->name)
		figure++;
	for (i = 0; counters && i < MUXQ_EXTENSION_STATS; i++)
		figure[i] =
			(struct muxq_figure){ counters[i],
					      BIT(MUXQ_STAT_EXTENSION + i) };
	muxq_name_delays();
	root = muxq_dir_create(kernel_kobj, "muxq", muxq_totals, MUXQ_ALL_CPUS);
	muxq_sysfs_root = root;
	if (root && muxq_refusals_dir_create(root, resources) &&
	    muxq_dir_create(root, "delays", muxq_delays, MUXQ_ALL_CPUS) &&
	    muxq_cpu_dirs_create(root, "selectors", muxq_selector_figures) &&
	    muxq_cpu_dirs_create(root, "muxers", muxq_muxer_figures))
		return 0;

	muxq_sysfs_exit();
	return -ENOMEM;
}

/**
 * muxq_sysfs_exit() - remove /sys/kernel/muxq, and wait for its readers
 */
void muxq_sysfs_exit(void)
{
	struct muxq_dir *dir, *next;

	list_for_each_entry_safe(dir, next, &muxq_dirs, link) {
		kobject_del(dir->kobj);
		kobject_put(dir->kobj);
		list_del(&dir->link);
		kfree(dir);
	}
}
