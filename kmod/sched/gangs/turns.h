/* SPDX-License-Identifier: GPL-2.0-only */
/* What a transport needs of gangs, to lend its receive pool to those that run. */
#ifndef _MUXQ_TURNS_H
#define _MUXQ_TURNS_H

#include <linux/notifier.h>

struct muxq_gang;
struct muxq_queue;

enum muxq_turn {
	MUXQ_TURN_STOPPED,
	/* It may run, but has had no work lately, so others run in its place. */
	MUXQ_TURN_IDLE,
	MUXQ_TURN_RUNNING,
};

/* Returns the queue's gang with a reference held, or NULL. In process context. */
struct muxq_gang *muxq_gang_get(struct muxq_queue *q);
void muxq_gang_put(struct muxq_gang *gang);

/* These three may be called in any context, but not from the notifier. */
enum muxq_turn muxq_gang_turn(const struct muxq_gang *gang);
/* Data has come for the gang, or waits to. That is work, as an event is. */
void muxq_gang_stir(struct muxq_gang *gang);
/* For sysfs: so many unread messages were saved at a switch. */
void muxq_gang_saved(struct muxq_gang *gang, unsigned int messages);

/*
 * Called after any gang's turn has changed, with interrupts off, and perhaps
 * inside a wake-up. It should do no more than wake a thread.
 */
int muxq_turns_register(struct notifier_block *notifier);
void muxq_turns_unregister(struct notifier_block *notifier);

#endif /* _MUXQ_TURNS_H */
