// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "queue.h"

#define MAX_OPTS_SIZE 4096

_Static_assert(sizeof(struct muxq_event) == 64, "an event keeps its size");

unsigned int muxq_forks;

/* An older caller's struct is padded with zeroes. A newer one's must be. */
int muxq_copy_opts(void *to, size_t size, const void *from)
{
	size_t given, i;

	memset(to, 0, size);
	if (!from)
		return 0;
	memcpy(&given, from, sizeof(given));
	if (given < sizeof(given))
		return -EINVAL;
	if (given > MAX_OPTS_SIZE)
		return -E2BIG;
	for (i = size; i < given; i++)
		if (((const char *)from)[i])
			return -E2BIG;
	memcpy(to, from, given < size ? given : size);
	return 0;
}

/* Makes something that a queue has one of. @start checks whether that is there. */
int muxq_set_up(struct muxq *q, int (*start)(struct muxq *q))
{
	int err, cancel = muxq_cancel_disable();

	pthread_mutex_lock(&q->setup_lock);
	err = start(q);
	pthread_mutex_unlock(&q->setup_lock);
	muxq_cancel_restore(cancel);
	return err;
}

void *muxq_queue_alloc(size_t size)
{
	struct muxq *q = aligned_alloc(_Alignof(struct muxq), size);

	if (!q)
		return NULL;
	memset(q, 0, size);
	q->forks = muxq_forks;
	return q;
}

/* A zeroed table that never moves, and takes memory only where it is used. */
void *muxq_table_alloc(size_t size)
{
	void *table = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (table == MAP_FAILED)
		return NULL;
	madvise(table, size, MADV_NOHUGEPAGE);
	return table;
}

void muxq_table_free(void *table, size_t size)
{
	if (table)
		munmap(table, size);
}

unsigned int muxq_version(void)
{
	return MUXQ_VERSION;
}

int muxq_backend(const struct muxq *q)
{
	return muxq_check(q) ?: (int)q->backend->id;
}

int muxq_fd(struct muxq *q)
{
	return muxq_check(q) ?: q->fd;
}

int muxq_post(struct muxq *q, uint64_t token, uint64_t value)
{
	int err = muxq_check(q);
	uint32_t count;

	if (err)
		return err;
	count = load_relaxed(&q->nr_posts);
	do {
		if (count >= q->max_posts)
			return -EAGAIN;
	} while (!compare_swap(&q->nr_posts, &count, count + 1));

	err = q->backend->post(q, token, value);
	if (err)
		add_fetch(&q->nr_posts, -1);
	return err;
}

int muxq_stop(struct muxq *q)
{
	int saved_errno = errno;
	int err = muxq_check(q);

	if (err)
		return err;
	store_release(&q->stopped, true);
	if (q->concurrency)
		muxq_permits_stop(&q->permits);
	err = q->backend->stop(q);
	errno = saved_errno;
	return err;
}
