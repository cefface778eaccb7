// SPDX-License-Identifier: GPL-2.0-only
/* Who may have how much of the pool: equal shares, among the gangs that run. */
#include "rdma.h"

/* How long others wait for buffers that are due, before they are replaced. */
#define MUXQ_GRACE msecs_to_jiffies(5)
/*
 * How long a borrower counts after its last message. Without this, two that
 * speak in turn would take the whole pool from each other at every message.
 */
#define MUXQ_LINGER msecs_to_jiffies(20)

struct muxq_census {
	u32 present; /* may run, and want buffers or lately did */
	u32 sharers, wanting; /* those of them that count, and that want too */
};

static bool muxq_may_borrow(struct muxq_borrower *borrower)
{
	struct muxq_gang *gang = borrower->gang;

	if (borrower->pool->owner)
		return true;
	/* An idle gang would never get the message that makes it busy. */
	if (borrower->wants && borrower->starved &&
	    muxq_gang_turn(gang) != MUXQ_TURN_RUNNING)
		muxq_gang_stir(gang);
	return muxq_gang_turn(gang) == MUXQ_TURN_RUNNING;
}

static void muxq_write_off(struct muxq_borrower *borrower)
{
	atomic_long_sub(borrower->held, &muxq_pool_figures[MUXQ_POOL_LENT]);
	atomic_long_add(borrower->held, &muxq_pool_figures[MUXQ_POOL_REPLACED]);
	borrower->pool->lent -= borrower->held;
	borrower->written_off += borrower->held;
	borrower->held = 0;
}

/* Returns how many borrowers are present. */
static u32 muxq_call_roll(struct muxq_gang_pool *pool)
{
	struct muxq_borrower *borrower, *next;
	u32 present = 0;

	list_for_each_entry_safe(borrower, next, &pool->line, link) {
		bool recent = jiffies - READ_ONCE(borrower->used_at) <
			      MUXQ_LINGER;

		if (pool->lacking && borrower->late &&
		    time_after_eq(jiffies, borrower->due))
			muxq_write_off(borrower);
		borrower->fresh = recent ||
				  (borrower->wants && borrower->starved);
		borrower->present = (borrower->wants || recent) &&
				    muxq_may_borrow(borrower) &&
				    !borrower->written_off;
		present += borrower->present;
		if (!borrower->wants && !recent && !borrower->held &&
		    !borrower->share)
			list_del_init(&borrower->link);
	}
	return present;
}

/* Whether what one borrower has is missed by another. */
static bool muxq_contended(struct muxq_gang_pool *pool, u32 present)
{
	return present > 1 && present * MUXQ_CREDITS > pool->size;
}

static struct muxq_census muxq_take_census(struct muxq_gang_pool *pool)
{
	struct muxq_census census = { .present = muxq_call_roll(pool) };
	bool contended = muxq_contended(pool, census.present);
	struct muxq_borrower *borrower;

	list_for_each_entry(borrower, &pool->line, link) {
		if (contended && !borrower->fresh)
			borrower->present = false;
		census.sharers += borrower->present;
		census.wanting += borrower->present && borrower->wants;
	}
	return census;
}

/* For a borrower that wants, and has @place others before it that were given some. */
static u32 muxq_share_for(struct muxq_borrower *borrower, u32 sharers,
			  u32 place)
{
	struct muxq_gang_pool *pool = borrower->pool;

	if (pool->crowded)
		return !borrower->held && place < pool->size - pool->lent;
	return min_t(u32, MUXQ_CREDITS,
		     pool->size / sharers + (place < pool->size % sharers));
}

static void muxq_set_share(struct muxq_borrower *borrower, u32 share)
{
	struct muxq_gang_pool *pool = borrower->pool;
	bool changed = share != borrower->share;

	WRITE_ONCE(borrower->share, share);
	if (!borrower->late)
		borrower->due = jiffies + MUXQ_GRACE;
	borrower->late = borrower->held > share;
	if (changed || (borrower->refused && pool->lent < pool->size)) {
		borrower->refused = false;
		muxq_hasten(borrower->work);
	}
}

/**
 * muxq_pool_divide() - give each borrower its share, as things are now
 * @work: a pool's
 */
void muxq_pool_divide(struct work_struct *work)
{
	struct muxq_gang_pool *pool =
		container_of(work, struct muxq_gang_pool, sharing.work);
	struct muxq_borrower *borrower;
	struct muxq_census census;
	bool late = false;
	u32 place = 0;

	spin_lock(&pool->lock);
	census = muxq_take_census(pool);
	pool->crowded = census.wanting > pool->size;
	pool->lacking = pool->crowded;
	list_for_each_entry(borrower, &pool->line, link) {
		u32 share = 0;

		if (borrower->present && borrower->wants)
			share = muxq_share_for(borrower, census.sharers, place);
		place += !!share;
		muxq_set_share(borrower, share);
		pool->lacking |= borrower->refused;
		late |= borrower->late;
	}
	if (pool->lacking && late)
		queue_delayed_work(system_highpri_wq, &pool->sharing, 1);
	else if (muxq_contended(pool, census.present))
		queue_delayed_work(system_highpri_wq, &pool->sharing,
				   MUXQ_LINGER);
	spin_unlock(&pool->lock);
}

/**
 * muxq_pool_want() - say what a connection needs
 * @borrower: the connection's
 * @wants: its peer may have more to send, and there is room for that
 * @starved: its peer has no credit
 */
void muxq_pool_want(struct muxq_borrower *borrower, bool wants, bool starved)
{
	struct muxq_gang_pool *pool = borrower->pool;

	/* Only this function writes them, under the endpoint's mutex. */
	if (wants == borrower->wants && starved == borrower->starved)
		return;
	spin_lock(&pool->lock);
	if (wants != borrower->wants || (wants && !borrower->share))
		muxq_hasten(&pool->sharing);
	borrower->wants = wants;
	borrower->starved = starved;
	if (list_empty(&borrower->link))
		list_add_tail(&borrower->link, &pool->line);
	spin_unlock(&pool->lock);
}

static bool muxq_pool_reserve(struct muxq_borrower *borrower)
{
	struct muxq_gang_pool *pool = borrower->pool;

	if (borrower->held >= borrower->share)
		return false;
	if (pool->lent == pool->size) {
		if (!borrower->refused)
			muxq_hasten(&pool->sharing);
		borrower->refused = true;
		return false;
	}
	pool->lent++;
	borrower->held++;
	atomic_long_inc(&muxq_pool_figures[MUXQ_POOL_LENT]);
	/* It is due at once, so that a peer with nothing to send cannot sit on it. */
	if (pool->crowded) {
		WRITE_ONCE(borrower->share, 0);
		list_move_tail(&borrower->link, &pool->line);
		muxq_hasten(&pool->sharing);
	}
	return true;
}

/**
 * muxq_pool_borrow() - take a buffer, which may lower the borrower's share
 * @borrower: the borrower
 *
 * Return: the buffer, or NULL. The borrower's work is queued when it may try again.
 */
void *muxq_pool_borrow(struct muxq_borrower *borrower)
{
	struct muxq_gang_pool *pool = borrower->pool;
	void *buffer = NULL;
	bool reserved;

	spin_lock(&pool->lock);
	reserved = muxq_pool_reserve(borrower);
	if (reserved)
		buffer = muxq_pool_pop(pool);
	spin_unlock(&pool->lock);
	/* On iWARP a message may have gaps, which would show another job's data. */
	if (buffer)
		memset(buffer, 0, MUXQ_RECEIVE_SIZE);
	if (buffer || !reserved)
		return buffer;

	/* In place of one that was written off. */
	buffer = muxq_buffer_alloc(MUXQ_POOL_GFP);
	if (!buffer) {
		muxq_pool_repay(borrower, NULL);
		mod_delayed_work(system_highpri_wq, borrower->work, MUXQ_GRACE);
	}
	return buffer;
}

/**
 * muxq_pool_repay() - undo muxq_pool_borrow()
 * @borrower: the borrower
 * @buffer: any buffer that no device has, or NULL to have the pool make another
 */
void muxq_pool_repay(struct muxq_borrower *borrower, void *buffer)
{
	struct muxq_gang_pool *pool = borrower->pool;
	bool matters;

	spin_lock(&pool->lock);
	if (borrower->written_off) {
		matters = !--borrower->written_off;
	} else {
		pool->lent--;
		borrower->held--;
		borrower->late &= borrower->held > borrower->share;
		atomic_long_dec(&muxq_pool_figures[MUXQ_POOL_LENT]);
		matters = pool->lacking;
	}
	if (buffer && pool->nr_free + pool->lent < pool->size) {
		muxq_pool_push(pool, buffer);
		buffer = NULL;
	}
	if (matters)
		muxq_hasten(&pool->sharing);
	spin_unlock(&pool->lock);
	if (buffer)
		muxq_buffer_free(buffer);
}
