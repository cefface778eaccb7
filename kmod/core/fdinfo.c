// SPDX-License-Identifier: GPL-2.0-only
/* One queue's figures, which procfs shows only to whoever may trace it. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "lane.h"
#include "mapping.h"
#include "source.h"

struct muxq_claims {
	u32 count;
	u64 oldest_ms;
};

/* Words lie side by side, so reading them is far cheaper than visiting sources. */
static void muxq_count_claims(struct muxq_queue *q, u32 first,
			      struct muxq_claims *claims)
{
	u64 *words = muxq_word_at(q, first);
	struct muxq_source *src;
	u32 i;

	for (i = 0; words && i < MUXQ_WORDS_PER_PAGE; i++) {
		if (!(READ_ONCE(words[i]) & MUXQ_WORD_CLAIMED))
			continue;
		src = xa_load(&q->sources, first + i);
		if (!src)
			continue;
		claims->count++;
		claims->oldest_ms =
			max(claims->oldest_ms, muxq_published_ms_ago(src));
	}
}

/* An add or a remove waits for one page of words at most. */
static void muxq_show_claims(struct muxq_queue *q, struct seq_file *m)
{
	struct muxq_claims claims = {};
	u32 first;

	for (first = 0; first < muxq_nr_words(q);
	     first += MUXQ_WORDS_PER_PAGE) {
		if (mutex_lock_killable(&q->ctl_mutex))
			return;
		muxq_count_claims(q, first, &claims);
		mutex_unlock(&q->ctl_mutex);
		cond_resched();
	}
	seq_printf(m, "muxq_claimed:\t%u\n", claims.count);
	seq_printf(m, "muxq_oldest_claim_ms:\t%llu\n", claims.oldest_ms);
}

/**
 * muxq_queue_show() - write a queue's part of /proc/PID/fdinfo/FD
 * @q: the queue
 * @m: where to
 */
void muxq_queue_show(struct muxq_queue *q, struct seq_file *m)
{
	struct pid_namespace *ns = proc_pid_ns(file_inode(m->file)->i_sb);
	bool always = READ_ONCE(q->flags) & MUXQ_SHARED_ALWAYS;
	u32 unclaimed = muxq_ring_depth(&q->ring), running = 0;
	const struct muxq_figure *figure;
	struct muxq_lane *lane;

	muxq_for_each_lane(lane, q) {
		unclaimed += muxq_ring_depth(&lane->ring);
		running += muxq_lane_has_runner(lane);
	}

	seq_printf(m, "muxq_id:\t%u\n", q->id);
	seq_printf(m, "muxq_pid:\t%d\n", pid_nr_ns(q->owner, ns));
	seq_printf(m, "muxq_policy:\t%s\n", always ? "always" : "auto");
	seq_printf(m, "muxq_ring_entries:\t%u\n", q->ring.mask + 1);
	seq_printf(m, "muxq_running:\t%u\n", running);
	seq_printf(m, "muxq_unclaimed:\t%u\n", unclaimed);
	muxq_show_claims(q, m);

	muxq_queue_harvest(q);
	for (figure = muxq_totals; figure->name; figure++) {
		if (figure->stats == BIT(MUXQ_STAT_QUEUES))
			continue;
		seq_printf(m, "muxq_%s:\t%ld\n", figure->name,
			   muxq_figure_total(figure, q->stats));
	}
	for (figure = muxq_delays; figure->name; figure++)
		seq_printf(m, "muxq_delays_%s:\t%ld\n", figure->name,
			   muxq_figure_total(figure, q->stats));
}
