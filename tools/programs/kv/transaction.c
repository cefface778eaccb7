// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "transaction.h"

const char *transaction_add(struct transaction *t,
			    const struct command *command,
			    const struct slice *args, size_t count)
{
	struct queued *queued;
	size_t i, length = 0;
	char *at;

	if (t->aborted)
		return NULL;
	for (i = 0; i < count; i++)
		length += args[i].length;
	t->bytes += length + (1 + count) * TRANSACTION_WORD_BYTES;
	if (t->bytes > TRANSACTION_MAX_BYTES)
		return "too big transaction";
	queued = malloc(sizeof(*queued) + count * sizeof(*args) + length);
	if (!queued)
		return "out of memory";

	*queued = (struct queued){ .command = command, .count = count };
	at = (char *)&queued->args[count];
	for (i = 0; i < count; i++) {
		queued->args[i] = (struct slice){ at, args[i].length };
		at = mempcpy(at, args[i].data, args[i].length);
	}
	if (t->last)
		t->last->next = queued;
	else
		t->first = queued;
	t->last = queued;
	t->count++;
	return NULL;
}

void transaction_abort(struct transaction *t)
{
	if (!t->open)
		return;
	transaction_end(t);
	t->open = true;
	t->aborted = true;
}

void transaction_end(struct transaction *t)
{
	struct queued *queued;

	while ((queued = t->first)) {
		t->first = queued->next;
		free(queued);
	}
	*t = (struct transaction){};
}
