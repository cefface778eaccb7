/* SPDX-License-Identifier: GPL-2.0-only */
/* What a transport needs of gangs, to lend its receive buffers to those that run. */
#ifndef _MUXQ_SCHED_GANGS_SWITCH_H
#define _MUXQ_SCHED_GANGS_SWITCH_H

#include <linux/notifier.h>

struct muxq_gang;
struct muxq_queue;

enum muxq_gang_state {
	MUXQ_GANG_STOPPED,
	/* It may run, but has had no work lately, so others run in its place. */
	MUXQ_GANG_IDLE,
	MUXQ_GANG_RUNNING,
};

/* Returns the queue's gang with a reference held, or NULL. In process context. */
struct muxq_gang *muxq_gang_get(struct muxq_queue *q);
void muxq_gang_put(struct muxq_gang *gang);

/* These three may be called in any context, but not from the notifier. */
enum muxq_gang_state muxq_gang_state(const struct muxq_gang *gang);
/* Data has come for the gang, or waits to. That is work, as an event is. */
void muxq_gang_mark_busy(struct muxq_gang *gang);
/* For sysfs: so many unread messages were saved at a switch. */
void muxq_gang_saved(struct muxq_gang *gang, unsigned int messages);

/*
 * Called after any gang's state has changed, with interrupts off, and perhaps
 * inside a wake-up. It should do no more than wake a thread.
 */
int muxq_switch_register(struct notifier_block *notifier);
void muxq_switch_unregister(struct notifier_block *notifier);

#endif /* _MUXQ_SCHED_GANGS_SWITCH_H */
