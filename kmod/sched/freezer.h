/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_FREEZER_H
#define _MUXQ_FREEZER_H

#include <linux/types.h>

struct muxq_freezer;
struct path;

struct muxq_freezer *muxq_freezer_open(const struct path *cgroup);
void muxq_freezer_set(struct muxq_freezer *freezer, bool frozen,
		      void (*written)(void));
void muxq_freezer_close(struct muxq_freezer *freezer);
int muxq_freezers_start(void);
void muxq_freezers_stop(void);

#endif /* _MUXQ_FREEZER_H */
