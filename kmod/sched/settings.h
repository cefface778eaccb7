/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SETTINGS_H
#define _MUXQ_SETTINGS_H

#include <linux/sched.h>
#include <uapi/linux/sched/types.h>

enum muxq_level {
	MUXQ_LEVEL_OWN,
	MUXQ_LEVEL_PROMPT, /* a short slice, which any user may ask for */
	MUXQ_LEVEL_IDLE,
};

/* All zeroes until the first change. */
struct muxq_settings {
	enum muxq_level level;
	struct sched_attr own, set;
	u64 own_slack_ns, set_slack_ns;
};

void muxq_set_level(struct task_struct *task, struct muxq_settings *settings,
		    enum muxq_level level);
bool muxq_move(struct task_struct *task, unsigned int cpu);

#endif /* _MUXQ_SETTINGS_H */
