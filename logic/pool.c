// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Blocks are taken and given back with no lock, until somebody has to wait. */
#include "pool.h"

/**
 * muxq_pool_init() - make a pool in which every buffer is free
 * @pool: zeroed; muxq_pool_destroy() undoes this, whether it succeeded or not
 * @base: the memory
 * @nr_buffers: at least 2
 * @size: of a buffer, a power of two
 *
 * Return: 0 or -ENOMEM.
 */
int muxq_pool_init(struct muxq_pool *pool, u8 *base, u32 nr_buffers, u32 size)
{
	u32 i;

	pool->base = base;
	pool->nr_buffers = nr_buffers;
	pool->shift = __ffs(size);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->lines[0]);
	INIT_LIST_HEAD(&pool->lines[1]);

	pool->blocks = kvcalloc(nr_buffers, sizeof(*pool->blocks), MUXQ_GFP);
	pool->used = kvcalloc(nr_buffers / BITS_PER_LONG + 1, sizeof(long),
			      MUXQ_GFP);
	if (!pool->blocks || !pool->used)
		return -ENOMEM;
	for (i = 0; i < nr_buffers; i++) {
		pool->blocks[i].index = i;
		pool->blocks[i].first = &pool->blocks[i];
	}
	return 0;
}

/**
 * muxq_pool_destroy() - free what muxq_pool_init() allocated
 * @pool: a pool that nobody uses
 */
void muxq_pool_destroy(struct muxq_pool *pool)
{
	kvfree(pool->blocks);
	kvfree(pool->used);
}

/* The highest free run below *@top, far from where single buffers come from. */
static struct muxq_block *muxq_find_run(struct muxq_pool *pool, u32 count,
					u32 *top)
{
	u32 end = *top, index = end, taken;

	while (index > pool->nr_buffers / 2) {
		if (test_bit(--index, pool->used))
			end = index;
		if (end - index < count)
			continue;

		/* Single buffers go with no lock, so one may have gone by now. */
		for (taken = 0; taken < count; taken++)
			if (test_and_set_bit(index + taken, pool->used))
				break;
		if (taken == count) {
			*top = index;
			return muxq_block_init(pool, index, count);
		}
		muxq_buffers_free(pool, index, taken);
		end = index + taken;
	}
	return NULL;
}

static struct muxq_block *muxq_find_block(struct muxq_pool *pool, u32 count,
					  u32 *top)
{
	struct muxq_block *block;

	if (count == 1)
		return muxq_find_buffer(pool, list_empty(&pool->lines[1]) ?
						      pool->nr_buffers :
						      pool->nr_buffers / 2);
	/* Going on from the last find keeps a long line from taking long. */
	block = *top < pool->nr_buffers ? muxq_find_run(pool, count, top) :
					  NULL;
	if (block)
		return block;
	*top = pool->nr_buffers;
	return muxq_find_run(pool, count, top);
}

/* Serves each line in order. @self needs no waking. */
static void muxq_pool_grant(struct muxq_pool *pool, struct muxq_conn *self)
{
	struct muxq_conn *conn, *next;
	u32 top = pool->nr_buffers;
	int line;

	lockdep_assert_held(&pool->lock);
	for (line = 1; line >= 0; line--) {
		list_for_each_entry_safe(conn, next, &pool->lines[line],
					 request.link) {
			struct muxq_request *request = &conn->request;

			request->granted =
				muxq_find_block(pool, request->count, &top);
			if (!request->granted)
				break;
			list_del(&request->link);
			if (conn != self)
				muxq_conn_schedule(conn);
		}
	}
	WRITE_ONCE(pool->wanted, !list_empty(&pool->lines[0]) ||
					 !list_empty(&pool->lines[1]));
}

/**
 * muxq_pool_share() - give free buffers to those who wait
 * @pool: the pool
 */
void muxq_pool_share(struct muxq_pool *pool)
{
	spin_lock(&pool->lock);
	muxq_pool_grant(pool, NULL);
	spin_unlock(&pool->lock);
}

/**
 * muxq_pool_take() - get a block, or a place in the line for one
 * @pool: the pool
 * @conn: who asks
 * @size: from 1 to muxq_pool_limit()
 *
 * Return: a block with one reference. If NULL, @conn gets a visit when there is
 * one, in which it must ask again or withdraw.
 */
struct muxq_block *muxq_pool_take(struct muxq_pool *pool,
				  struct muxq_conn *conn, u32 size)
{
	u32 count = ((size - 1) >> pool->shift) + 1;
	struct muxq_request *request = &conn->request;
	struct muxq_block *block = NULL;

	if (count == 1 && !request->count)
		block = muxq_pool_take_now(pool, conn->handle);
	if (block)
		return block;
	if (request->count != count)
		muxq_pool_withdraw(pool, conn);

	spin_lock(&pool->lock);
	if (!request->count) {
		request->count = count;
		list_add_tail(&request->link, &pool->lines[count > 1]);
		WRITE_ONCE(pool->wanted, true);
		/* Pairs with the barrier in muxq_block_put(). */
		smp_mb();
		muxq_pool_grant(pool, conn);
		conn->engine->counts[MUXQ_COUNT_STARVED] += !request->granted;
	}
	block = request->granted;
	if (block) {
		WRITE_ONCE(block->owner, conn->handle);
		*request = (struct muxq_request){};
	}
	spin_unlock(&pool->lock);
	return block;
}

/**
 * muxq_pool_withdraw() - leave the line, and give back what was granted
 * @pool: the pool, which will not schedule @conn after this
 * @conn: any source
 */
void muxq_pool_withdraw(struct muxq_pool *pool, struct muxq_conn *conn)
{
	struct muxq_request *request = &conn->request;

	if (!request->count)
		return;
	spin_lock(&pool->lock);
	if (request->granted) {
		atomic_set(&request->granted->refs, 0);
		muxq_buffers_free(pool, request->granted->index,
				  request->count);
	} else {
		list_del(&request->link);
	}
	*request = (struct muxq_request){};
	muxq_pool_grant(pool, NULL);
	spin_unlock(&pool->lock);
}
