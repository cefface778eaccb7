/* SPDX-License-Identifier: MIT */
/* What the tests of the engine share. */
#ifndef SELFTEST_ENGINE_H
#define SELFTEST_ENGINE_H

#include <muxq_engine.h>

#include "helpers.h"
#include "server.h"

/* $MUXQ_TEST_THREADS, which is also the default of the next. */
int engine_threads(void);
struct muxq *engine_with(struct muxq_engine_opts opts);
#define open_engine(...) engine_with((struct muxq_engine_opts){ __VA_ARGS__ })

/* An attached socket, whose token is its fd, and its other end. */
struct pair {
	muxq_source source;
	int fd, peer;
};

muxq_source attach_with(struct muxq *q, int fd, struct muxq_attach_opts opts);
#define attach(q, fd, ...) \
	attach_with(q, fd, (struct muxq_attach_opts){ __VA_ARGS__ })
struct pair pair_with(struct muxq *q, struct muxq_attach_opts opts);
#define attach_tcp(q, ...) \
	pair_with(q, (struct muxq_attach_opts){ __VA_ARGS__ })

#define FIXED(size) .framing = MUXQ_FRAMING_FIXED, .length = (size)
#define PREFIXED .framing = MUXQ_FRAMING_PREFIX, .prefix_width = 4
#define LINES                                                     \
	.framing = MUXQ_FRAMING_DELIMITER, .delimiter_length = 2, \
	.delimiter = "\r\n"

#define OPTS(...)                                                             \
	(&(struct muxq_attach_opts){ .size = sizeof(struct muxq_attach_opts), \
				     __VA_ARGS__ })
#define PART(base, length) (&(struct iovec){ (void *)(base), length })
#define TEXT(text) PART(text, strlen(text))

/* Waits for an event, which must be of this kind. */
struct muxq_event expect(struct muxq *q, uint32_t kind);
/* The same, and finishes it. */
struct muxq_event expect_done(struct muxq *q, uint32_t kind);
bool holds(const struct muxq_event *event, const char *text);
/* Whether the next event is a message with this text. Finishes it. */
bool delivers(struct muxq *q, const char *text);
/* The same for a piece of a body. */
bool delivers_body(struct muxq *q, const char *text, uint64_t left);
void finish(struct muxq *q, const struct muxq_event *event);
void *registered(struct muxq *q, size_t length, unsigned int seed);

void shrink_buffers(const struct pair *pair);
/* Closes a TCP socket with a reset. */
void reset(int fd);

/* A thread that sends, a random piece at a time if @max_piece is set. */
struct writer {
	int fd;
	const void *data;
	size_t length, max_piece;
	unsigned int seed;
	bool then_end;
	atomic_bool done;
};

pthread_t writer_start(struct writer *writer);

/* A thread that reads, and checks that it gets exactly these bytes. */
struct reader {
	int fd;
	const void *data;
	size_t length;
};

pthread_t reader_start(struct reader *reader);

/* Workers that pass each event to a function, until they are stopped. */
struct crew {
	struct muxq *q;
	struct muxq_run_opts opts;
	pthread_t thread;
};

typedef unsigned int handler_t(struct muxq *q, const struct muxq_event *event,
			       void *arg);

void crew_start(struct crew *crew, struct muxq *q, int workers,
		handler_t *handle, void *arg);
void crew_stop(struct crew *crew);
/* Sends each message back, and shuts a source down at its end. */
handler_t echo;

#endif
