/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_SYSFS_H
#define _MUXQ_SCHED_SYSFS_H

#include <linux/kobject.h>

struct muxq_number {
	struct kobj_attribute attr;
	u64 (*read)(struct kobject *kobj);
};

ssize_t muxq_number_show(struct kobject *kobj, struct kobj_attribute *attr,
			 char *buf);

/* A file that holds @value, which may use "kobj", as of under muxq_sched_lock. */
#define MUXQ_NUMBER(dir, name, value)                             \
	static u64 muxq_read_##dir##_##name(struct kobject *kobj) \
	{                                                         \
		return value;                                     \
	}                                                         \
	static struct muxq_number muxq_file_##dir##_##name = {    \
		__ATTR(name, 0444, muxq_number_show, NULL),       \
		muxq_read_##dir##_##name,                         \
	}

#define MUXQ_FILE(dir, name) (&muxq_file_##dir##_##name.attr.attr)

extern const struct attribute_group muxq_cosched_dir;

#endif /* _MUXQ_SCHED_SYSFS_H */
