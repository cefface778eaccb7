// SPDX-License-Identifier: GPL-2.0-only
/* Files that hold a number, and /sys/kernel/muxq/cosched. */
#include <linux/sysfs.h>

#include "sysfs.h"
#include "worker.h"

/**
 * muxq_number_show() - the show function of every MUXQ_NUMBER()
 * @kobj: the directory
 * @attr: the file
 * @buf: a page
 *
 * Return: the length of the text.
 */
ssize_t muxq_number_show(struct kobject *kobj, struct kobj_attribute *attr,
			 char *buf)
{
	u64 value;

	spin_lock_irq(&muxq_sched_lock);
	value = container_of(attr, struct muxq_number, attr)->read(kobj);
	spin_unlock_irq(&muxq_sched_lock);
	return sysfs_emit(buf, "%llu\n", value);
}

MUXQ_NUMBER(cosched, workers, muxq_count_coscheduled());

static struct attribute *muxq_cosched_attrs[] = {
	MUXQ_FILE(cosched, workers),
	NULL,
};

const struct attribute_group muxq_cosched_dir = {
	.name = "cosched",
	.attrs = muxq_cosched_attrs,
};
