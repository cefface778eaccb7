/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_CGROUP_H
#define MUXQCTL_CGROUP_H

#include "errors.h"

#define CGROUPS "/sys/fs/cgroup"

/* Makes one below ours, and returns its path. The next two are about that one. */
const char *cgroup_create(void);
void cgroup_enter(void);
void cgroup_remove(void);
/* MUXQ_IOC_FOLLOW, with "" for a name that is not given. Returns 0 or an errno. */
int cgroup_follow(const char *path, const char *group, const char *gang,
		  unsigned int flags);
/* Explains that errno. @kind is "group" or "gang". */
void cgroup_refused(const char *path, const char *kind, const char *name,
		    int err) NORETURN;

#endif
