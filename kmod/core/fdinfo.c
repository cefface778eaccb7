// SPDX-License-Identifier: GPL-2.0-only
/* One queue's figures, which procfs shows only to whoever may trace it. */
#include <linux/seq_file.h>

#include "ring.h"

static void muxq_show_claims(struct muxq_queue *q, struct seq_file *m)
{
	u32 claimed = 0, oldest = 0;
	struct muxq_source *src;
	unsigned long index;

	if (mutex_lock_killable(&q->ctl_mutex))
		return;
	xa_for_each(&q->sources, index, src) {
		if (READ_ONCE(*src->word) & MUXQ_WORD_CLAIMED) {
			u32 since = READ_ONCE(src->published);

			claimed++;
			if (since)
				oldest = max(oldest, (u32)jiffies - since);
		}
		cond_resched();
	}
	mutex_unlock(&q->ctl_mutex);

	seq_printf(m, "muxq_claimed:\t%u\n", claimed);
	seq_printf(m, "muxq_oldest_claim_ms:\t%u\n", jiffies_to_msecs(oldest));
}

/**
 * muxq_queue_show() - write a queue's part of /proc/PID/fdinfo/FD
 * @q: the queue
 * @m: where to
 */
void muxq_queue_show(struct muxq_queue *q, struct seq_file *m)
{
	bool always = READ_ONCE(q->flags) & MUXQ_QUEUE_ALWAYS;
	u64 head = READ_ONCE(q->shared->head);
	const struct muxq_figure *figure;

	seq_printf(m, "muxq_id:\t%u\n", q->id);
	seq_printf(m, "muxq_policy:\t%s\n", always ? "always" : "auto");
	seq_printf(m, "muxq_ring_entries:\t%u\n", q->ring_entries);
	seq_printf(m, "muxq_unclaimed:\t%llu\n",
		   min_t(u64, READ_ONCE(q->tail) - head, q->ring_entries));
	muxq_show_claims(q, m);

	muxq_ring_harvest(q);
	for (figure = muxq_totals; figure->name; figure++) {
		if (figure->stats == BIT(MUXQ_STAT_QUEUES))
			continue;
		seq_printf(m, "muxq_%s:\t%ld\n", figure->name,
			   muxq_figure_total(figure, &q->selectors->stats));
	}
}
