// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "engine.h"

int engine_threads(void)
{
	return atoi(getenv("MUXQ_TEST_THREADS") ?: "");
}

struct muxq *engine_with(struct muxq_engine_opts opts)
{
	struct muxq *q = open_queue();

	opts.size = sizeof(opts);
	opts.threads = opts.threads ?: engine_threads();
	errno = -muxq_engine_start(q, &opts);
	must(!errno);
	return q;
}

muxq_source attach_with(struct muxq *q, int fd, struct muxq_attach_opts opts)
{
	muxq_source source;

	opts.size = sizeof(opts);
	errno = -muxq_attach(q, fd, &opts, fd, &source);
	must(!errno);
	return source;
}

struct pair pair_with(struct muxq *q, struct muxq_attach_opts opts)
{
	int fds[2];

	tcp_pair(fds);
	return (struct pair){ attach_with(q, fds[0], opts), fds[0], fds[1] };
}

struct muxq_event expect(struct muxq *q, uint32_t kind)
{
	struct muxq_event event = next(q);

	if (event.events != kind)
		fprintf(stderr, "# expected %#x, got %#x with error %d\n", kind,
			event.events, event.error);
	must(event.events == kind);
	return event;
}

void finish(struct muxq *q, const struct muxq_event *event)
{
	must(muxq_finish(q, event, 0) == 0);
}

struct muxq_event expect_done(struct muxq *q, uint32_t kind)
{
	struct muxq_event event = expect(q, kind);

	finish(q, &event);
	return event;
}

bool holds(const struct muxq_event *event, const char *text)
{
	return !event->error && event->length == strlen(text) &&
	       !memcmp(event->data, text, event->length);
}

bool delivers(struct muxq *q, const char *text)
{
	struct muxq_event event = expect(q, MUXQ_MESSAGE);
	bool same = holds(&event, text);

	finish(q, &event);
	return same;
}

bool delivers_body(struct muxq *q, const char *text, uint64_t left)
{
	struct muxq_event event = expect(q, MUXQ_BODY);
	bool same = holds(&event, text) && event.value == left;

	finish(q, &event);
	return same;
}

void *registered(struct muxq *q, size_t length, unsigned int seed)
{
	void *memory = random_bytes(length, seed);

	must(muxq_register(q, memory, length) == 0);
	return memory;
}

/* A receive buffer below loopback's segment size would make TCP crawl. */
void shrink_buffers(const struct pair *pair)
{
	int tiny = 4096, small = 128 << 10;

	must(!setsockopt(pair->fd, SOL_SOCKET, SO_SNDBUF, &tiny, sizeof(int)));
	must(!setsockopt(pair->peer, SOL_SOCKET, SO_RCVBUF, &small,
			 sizeof(int)));
}

void reset(int fd)
{
	struct linger at_once = { .l_onoff = 1 };

	must(!setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once)));
	close(fd);
}

static void *write_pieces(void *arg)
{
	struct writer *w = arg;

	for (size_t done = 0, piece; done < w->length; done += piece) {
		piece = w->max_piece ? 1 + rand_r(&w->seed) % w->max_piece :
				       w->length;
		piece = MIN(piece, w->length - done);
		send_all(w->fd, w->data + done, piece);
		if (w->max_piece && rand_r(&w->seed) % 4 == 0)
			pause_ns(MS / 10);
	}
	if (w->then_end)
		shutdown(w->fd, SHUT_WR);
	w->done = true;
	return NULL;
}

pthread_t writer_start(struct writer *writer)
{
	return spawn(write_pieces, writer);
}

static void *read_all(void *arg)
{
	struct reader *r = arg;

	must(receives(r->fd, r->data, r->length));
	return NULL;
}

pthread_t reader_start(struct reader *reader)
{
	return spawn(read_all, reader);
}

static void *run_crew(void *arg)
{
	struct crew *crew = arg;

	must(muxq_run(crew->q, &crew->opts) == 0);
	return NULL;
}

void crew_start(struct crew *crew, struct muxq *q, int workers,
		handler_t *handle, void *arg)
{
	crew->q = q;
	crew->opts = (struct muxq_run_opts){ sizeof(crew->opts), handle,
					     .arg = arg, .workers = workers };
	crew->thread = spawn(run_crew, crew);
}

void crew_stop(struct crew *crew)
{
	must(muxq_stop(crew->q) == 0 && !pthread_join(crew->thread, NULL));
}

unsigned int echo(struct muxq *q, const struct muxq_event *event, void *arg)
{
	if (event->events == MUXQ_MESSAGE) {
		must(!muxq_reply(q, event, PART(event->data, event->length), 1,
				 MUXQ_MORE, 0));
	} else if (event->events == MUXQ_END) {
		must(!muxq_shutdown(q, event->source));
		finish(q, event);
	} else if (event->events == MUXQ_CONNECTED) {
		finish(q, event);
	} else {
		must(event->events == MUXQ_CLOSED);
		close(event->token);
	}
	return 0;
}
