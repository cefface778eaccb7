/* SPDX-License-Identifier: MIT */
/* The commands that one client has queued since MULTI. */
#ifndef KV_TRANSACTION_H
#define KV_TRANSACTION_H

#include "store.h"

#define TRANSACTION_MAX_BYTES (64 << 20)
/*
 * Charged for each word besides its length. It covers the bookkeeping, and holds
 * EXEC to as many words, and so replies, as one request may have.
 */
#define TRANSACTION_WORD_BYTES 64

struct queued {
	struct queued *next;
	const struct command *command;
	size_t count;
	struct slice args[]; /* their bytes follow */
};

/* Starts as zeroes. */
struct transaction {
	struct queued *first, *last;
	size_t count, bytes;
	bool open;
	bool aborted; /* EXEC will fail, so nothing is kept */
};

/* Copies the arguments. Returns what went wrong, or NULL. */
const char *transaction_add(struct transaction *t,
			    const struct command *command,
			    const struct slice *args, size_t count);
/* Does nothing unless it is open. */
void transaction_abort(struct transaction *t);
void transaction_end(struct transaction *t);

#endif
