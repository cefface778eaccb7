/* SPDX-License-Identifier: MIT */
/* The limit on the replies that wait for all clients together. */
#ifndef KV_BACKLOG_H
#define KV_BACKLOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* One client's part. It starts as zeroes. */
struct backlog {
	LIST_ENTRY(backlog) link;
	size_t noted; /* belongs to the client's owner */
	size_t pending;
	int64_t since_ms; /* it has taken nothing */
	bool dropped;
	/* Has the client's owner end it soon. Any thread may call this. */
	void (*drop)(void *client);
	void *client;
};

void backlog_set_limit(size_t bytes);
/* May drop any client, this one too. A @pending of 0 forgets it. */
void backlog_note(struct backlog *backlog, size_t pending, bool progressed);

#endif
