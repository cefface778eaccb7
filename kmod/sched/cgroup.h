/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_CGROUP_H
#define _MUXQ_CGROUP_H

#include <linux/cgroup.h>
#include <linux/path.h>

struct muxq_cgroup {
	struct cgroup *cgrp;
	struct path dir;
	struct file *stat;
};

static inline bool muxq_cgroup_populated(const struct muxq_cgroup *cgroup)
{
	/* Its lock is not exported, and the answer could be stale anyway. */
	return data_race(cgroup_is_populated(cgroup->cgrp));
}

int muxq_cgroup_get(struct muxq_cgroup *cgroup, const struct path *dir);
void muxq_cgroup_put(struct muxq_cgroup *cgroup);
struct file *muxq_cgroup_open(const struct path *dir, const char *name,
			      int flags);
s64 muxq_cgroup_usage(const struct muxq_cgroup *cgroup);
bool muxq_cgroup_cpuset(const struct muxq_cgroup *cgroup,
			struct cgroup_subsys_state *css, struct cpumask *cpus);
int muxq_cgroup_may_remove(const struct muxq_cgroup *cgroup);
void muxq_cgroup_remove(const struct muxq_cgroup *cgroup);

#endif /* _MUXQ_CGROUP_H */
