// SPDX-License-Identifier: MIT
/*
 * muxq-kv reads the same requests however its input is cut into pieces, and gives
 * each exactly one well-formed reply.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "kv/commands.h"
#include "kv/request.h"
#include "program.h"

/* Returns the end of the reply at @at. */
static const char *skip_reply(const char *at, const char *end)
{
	const char *line_end = memchr(at, '\n', end - at);
	char mark = *at;
	int64_t number;

	assert(line_end && memchr(at, '\r', end - at) == line_end - 1);
	if (mark == '+' || mark == '-' || (mark == '_' && line_end == at + 2))
		return line_end + 1;
	assert(parse_integer((struct slice){ at + 1, line_end - at - 2 },
			     &number));
	at = line_end + 1;
	if ((mark == '$' || mark == '=') && number >= 0) {
		assert(number + 2 <= end - at &&
		       !memcmp(at + number, "\r\n", 2));
		return at + number + 2;
	}
	if (mark == '%') {
		mark = '*';
		number *= 2;
	}
	assert(mark == ':' || mark == '*' || (mark == '$' && number == -1));
	while (mark == '*' && number--)
		at = skip_reply(at, end);
	return at;
}

/* Takes part of a piece at a time, as a socket may. */
static void send_replies(struct replies *replies, struct buffer *sent)
{
	while (replies->pending) {
		struct iovec iov[2];
		size_t length;

		replies_gather(replies, iov, 2);
		if (!iov[0].iov_len)
			iov[0] = iov[1];
		length = MIN(iov[0].iov_len, 300);
		assert(length && buffer_append(sent, iov[0].iov_base, length));
		replies_sent(replies, length);
	}
}

static void run(const struct request *request, struct caller *caller,
		struct replies *replies)
{
	struct buffer sent = {};
	bool goes_on =
		command_run(caller, request->argv, request->argc, replies);

	send_replies(replies, &sent);
	assert(sent.end || !goes_on);
	if (sent.end)
		assert(skip_reply(sent.base, sent.base + sent.end) ==
		       sent.base + sent.end);
	buffer_free(&sent);
}

static void note(struct buffer *log, const struct request *request)
{
	buffer_append(log, &request->argc, sizeof(request->argc));
	for (size_t i = 0; i < request->argc; i++) {
		const struct slice *arg = &request->argv[i];

		buffer_append(log, &arg->length, sizeof(arg->length));
		buffer_append(log, arg->data, arg->length);
	}
}

/* To new memory of just the size, so that ASan sees any stale or stray pointer. */
static void receive(struct buffer *input, struct slice piece)
{
	size_t kept = buffer_length(input), size = kept + piece.length;
	char *base = malloc(size);

	if (kept)
		memcpy(base, buffer_data(input), kept);
	memcpy(base + kept, piece.data, piece.length);
	buffer_free(input);
	*input = (struct buffer){ base, 0, size, size };
}

/* Returns a log of what it has read. */
static struct buffer parse(struct slice all, size_t step, bool run_them)
{
	enum request_state state = REQUEST_PARTIAL;
	struct buffer input = {}, log = {};
	struct request request = {};
	struct replies replies = {};
	struct caller caller = {};

	for (size_t at = 0; at < all.length && state == REQUEST_PARTIAL;
	     at += step) {
		receive(&input, (struct slice){ all.data + at,
						MIN(step, all.length - at) });
		while ((state = request_parse(&request, &input)) ==
		       REQUEST_WHOLE) {
			note(&log, &request);
			if (request.argc && run_them)
				run(&request, &caller, &replies);
			request_finish(&request, &input);
		}
	}
	buffer_append(&log, &state, sizeof(state));
	buffer_append(&log, request.error, strlen(request.error));
	request_free(&request);
	replies_free(&replies);
	caller_free(&caller);
	buffer_free(&input);
	return log;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct slice all = { (const char *)data, size };
	struct buffer whole, pieces;
	static bool started;

	if (!started)
		store_init();
	started = true;

	whole = parse(all, size, true);
	store_clear();
	pieces = parse(all, 1 + size % 7, false);
	assert(whole.end == pieces.end &&
	       !memcmp(whole.base, pieces.base, whole.end));
	buffer_free(&whole);
	buffer_free(&pieces);
	return 0;
}
