// SPDX-License-Identifier: MIT
#include <pthread.h>

#include "../args.h"
#include "backlog.h"

/* Protects all that is here, and each backlog but for what it has noted. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, backlog) backlogs;
static size_t total, limit = SIZE_MAX;

void backlog_set_limit(size_t bytes)
{
	limit = bytes;
}

static void set_pending(struct backlog *b, size_t pending)
{
	if (pending && !b->pending)
		LIST_INSERT_HEAD(&backlogs, b, link);
	if (!pending && b->pending)
		LIST_REMOVE(b, link);
	total += pending - b->pending;
	b->pending = pending;
}

/* The client that has left the most unread for longest. */
static struct backlog *worst(int64_t now)
{
	struct backlog *b, *found = NULL;
	double most = 0;

	LIST_FOREACH(b, &backlogs, link) {
		double weight = (double)b->pending * (now - b->since_ms + 1);

		if (weight > most) {
			most = weight;
			found = b;
		}
	}
	return found;
}

void backlog_note(struct backlog *b, size_t pending, bool progressed)
{
	int64_t now;

	if (!pending && !b->noted)
		return;
	b->noted = pending;

	pthread_mutex_lock(&lock);
	now = seconds_now() * 1000;
	if (progressed || !b->pending)
		b->since_ms = now;
	set_pending(b, b->dropped ? 0 : pending);
	while (total > limit) {
		b = worst(now);
		set_pending(b, 0);
		b->dropped = true;
		b->drop(b->client);
	}
	pthread_mutex_unlock(&lock);
}
