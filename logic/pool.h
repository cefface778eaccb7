/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The receive pool, which all of a queue's engines share.
 *
 * A message lies in one block: a buffer, or a run of them. Runs come only from
 * the upper half of the pool, so that large messages cannot keep small ones out.
 * Single buffers stay out of that half while anyone waits for a run.
 *
 * The process gives references back, and may lie. That can get its own data
 * overwritten, but every index and length here stays inside the pool.
 */
#ifndef _MUXQ_POOL_H
#define _MUXQ_POOL_H

#include "conn.h"

static inline u32 muxq_buffer_size(const struct muxq_pool *pool)
{
	return 1U << pool->shift;
}

/* The size of the largest block. */
static inline u32 muxq_pool_limit(const struct muxq_pool *pool)
{
	return pool->nr_buffers / 2 << pool->shift;
}

static inline u8 *muxq_block_data(const struct muxq_pool *pool,
				  const struct muxq_block *block)
{
	return pool->base + ((size_t)block->index << pool->shift);
}

/* Returns the block at any @offset into the pool, or NULL. */
static inline struct muxq_block *muxq_block_at(struct muxq_pool *pool,
					       u32 offset)
{
	u32 index = offset >> pool->shift;

	if (index >= pool->nr_buffers)
		return NULL;
	index = array_index_nospec(index, pool->nr_buffers);
	return READ_ONCE(pool->blocks[index].first);
}

int muxq_pool_init(struct muxq_pool *pool, u8 *base, u32 nr_buffers, u32 size);
void muxq_pool_destroy(struct muxq_pool *pool);
struct muxq_block *muxq_pool_take(struct muxq_pool *pool,
				  struct muxq_conn *conn, u32 size);
void muxq_pool_withdraw(struct muxq_pool *pool, struct muxq_conn *conn);
void muxq_pool_share(struct muxq_pool *pool);

static inline void muxq_buffers_free(struct muxq_pool *pool, u32 index,
				     u32 count)
{
	/* Pairs with the test_and_set_bit() of whoever takes them next. */
	while (count--)
		clear_bit_unlock(index + count, pool->used);
}

static inline struct muxq_block *muxq_block_init(struct muxq_pool *pool,
						 u32 index, u32 count)
{
	struct muxq_block *block = &pool->blocks[index];
	u32 i;

	for (i = 0; i < count; i++)
		WRITE_ONCE(block[i].first, block);
	WRITE_ONCE(block->count, count);
	atomic_set(&block->refs, 1);
	return block;
}

/* The lowest free buffer before @end, which is also the warmest. */
static __always_inline struct muxq_block *
muxq_find_buffer(struct muxq_pool *pool, u32 end)
{
	u32 base = 0;

	while (base < end) {
		unsigned long free =
			~READ_ONCE(pool->used[base / BITS_PER_LONG]);
		u32 index;

		if (!free) {
			base += BITS_PER_LONG;
			continue;
		}
		index = base + __ffs(free);
		if (index >= end)
			break;
		if (!test_and_set_bit(index, pool->used))
			return muxq_block_init(pool, index, 1);
	}
	return NULL;
}

/* Returns one buffer for a source that asks for nothing, if nobody is waiting. */
static __always_inline struct muxq_block *
muxq_pool_take_now(struct muxq_pool *pool, u64 owner)
{
	struct muxq_block *block = NULL;

	if (likely(!READ_ONCE(pool->wanted)))
		block = muxq_find_buffer(pool, pool->nr_buffers);
	if (likely(block))
		WRITE_ONCE(block->owner, owner);
	return block;
}

/* Drops a reference, if there is one. */
static __always_inline void muxq_block_put(struct muxq_pool *pool,
					   struct muxq_block *block)
{
	if (atomic_dec_if_positive(&block->refs))
		return;
	muxq_buffers_free(pool, block->index, READ_ONCE(block->count));
	/* Pairs with muxq_pool_take(): it finds the buffers, or this finds it. */
	smp_mb__after_atomic();
	if (unlikely(READ_ONCE(pool->wanted)))
		muxq_pool_share(pool);
}

#endif /* _MUXQ_POOL_H */
