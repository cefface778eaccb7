// SPDX-License-Identifier: MIT
/*
 * A rank's peers, played from a script. This stands in for libmuxq and for
 * transport.c, so all the rest of the program runs with no network.
 *
 * The script's first byte has the flags below. Each later byte is a struct move,
 * and one that sends is followed by the frame's type, its length and its body.
 */
#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cluster/internal.h"
#include "peers.h"
#include "program.h"

#define AS_FOLLOWER (1 << 0)
#define JOINED (1 << 1) /* the script starts when the ranks have met */

#define RANKS 3
#define LINKS 8
#define MAGIC 0x6d757871636c0001ULL
#define NO_FD INT_MAX

enum {
	MOVE_SEND,
	MOVE_SEND_TOO,
	MOVE_END,
	MOVE_SOURCE
};

struct move {
	uint8_t which : 3; /* a link, or the token of a source */
	uint8_t what : 2;
	uint8_t steps : 3; /* that the program may take first */
};

static struct play {
	const char *const *args;
	unsigned int flags, steps;
	struct wire_out meeting;
	struct wire_in first, script;
	bool calling;
	bool armed[LINKS]; /* by token */
	uint8_t *frame;

	unsigned int nr_links;
	struct peer {
		uint64_t token;
		bool ended, shut, closed;
	} links[LINKS];
} play;

static void put_move(unsigned int what, unsigned int which)
{
	struct move move = { which, what };

	wire_put(&play.meeting, *(uint8_t *)&move, 1);
}

static void put_header(unsigned int link, unsigned int type, size_t length)
{
	put_move(MOVE_SEND, link);
	wire_put(&play.meeting, type, 1);
	wire_put(&play.meeting, length, 1);
}

static void put_hello(unsigned int link)
{
	put_move(MOVE_SOURCE, TOKEN_LISTENER);
	put_header(link, FRAME_HELLO, 21);
	wire_put(&play.meeting, MAGIC, 8);
	wire_put(&play.meeting, self.program->job, 8);
	wire_put(&play.meeting, RANKS, 2);
	wire_put(&play.meeting, 1 + link / 2, 2);
	wire_put(&play.meeting, link % 2 ? LINK_MAIL : LINK_VALUES, 1);
}

/* Even links carry values, and odd ones mail. */
static void put_meeting(void)
{
	if (play.flags & AS_FOLLOWER) {
		put_header(0, FRAME_BEAT, 0);
		put_header(1, FRAME_BEAT, 0);
		put_header(1, FRAME_START, 0);
	} else {
		for (unsigned int link = 0; link < 2 * (RANKS - 1); link++)
			put_hello(link);
	}
	play.first =
		(struct wire_in){ play.meeting.bytes, play.meeting.length };
}

/* In memory of just its size, so that ASan sees a read past its end. */
static bool send_frame(struct wire_in *in, struct muxq_event *event)
{
	uint8_t type = wire_get(in, 1), length = wire_get(in, 1);

	length = MIN(length, in->left);
	free(play.frame);
	play.frame = malloc(HEADER_SIZE + length);
	memcpy(play.frame, (uint8_t[]){ 0, length, type }, HEADER_SIZE);
	for (int i = 0; i < length; i++)
		play.frame[HEADER_SIZE + i] = wire_get(in, 1);

	event->events = MUXQ_MESSAGE;
	event->data = play.frame;
	event->length = HEADER_SIZE + length;
	return true;
}

static bool end_link(struct peer *link, struct muxq_event *event)
{
	event->events = link->shut ? MUXQ_CLOSED : MUXQ_END;
	if (link->ended && !link->shut)
		return false;
	link->ended = true;
	link->closed = link->shut;
	return true;
}

static bool fire_source(unsigned int token, struct muxq_event *event)
{
	if (!play.armed[token])
		return false;
	play.armed[token] = token != TOKEN_REDIAL;
	play.calling = token == TOKEN_LISTENER;
	event->token = token;
	event->events = POLLIN;
	return true;
}

/* Returns false for a move that no real queue could make. */
static bool make_move(struct wire_in *in, struct move move,
		      struct muxq_event *event)
{
	struct peer *link = &play.links[move.which];
	bool open = move.which < play.nr_links && !link->closed;

	*event = (struct muxq_event){ .token = link->token };
	if (move.what == MOVE_SOURCE)
		return fire_source(move.which, event);
	if (move.what == MOVE_END)
		return open && end_link(link, event);
	return send_frame(in, event) && open && !link->ended;
}

int muxq_wait(struct muxq *q, struct muxq_event *events, unsigned int max,
	      int64_t timeout_ns)
{
	for (;;) {
		struct wire_in *in = play.first.left ? &play.first :
						       &play.script;
		struct move move;

		assert(play.first.left || !(play.flags & JOINED) ||
		       self.phase != JOINING);
		if (!in->left)
			program_exit(0);
		memcpy(&move, in->bytes, sizeof(move));
		if (!timeout_ns && play.steps++ < move.steps)
			return 0;
		play.steps = 0;
		wire_get(in, sizeof(move));
		if (make_move(in, move, events))
			return 1;
	}
}

int muxq_attach(struct muxq *q, int fd, const struct muxq_attach_opts *opts,
		uint64_t token, muxq_source *source)
{
	if (play.nr_links == LINKS)
		return -ENOSPC;
	*source = play.nr_links++;
	play.links[*source].token = token;
	return 0;
}

int muxq_send(struct muxq *q, muxq_source source, const struct iovec *parts,
	      unsigned int count, unsigned int flags, uint64_t cookie)
{
	assert(source < play.nr_links && !play.links[source].shut);
	return 0;
}

int muxq_shutdown(struct muxq *q, muxq_source source)
{
	assert(source < play.nr_links && !play.links[source].shut);
	play.links[source].shut = true;
	return 0;
}

int muxq_add(struct muxq *q, int fd, uint32_t events, uint64_t token,
	     muxq_source *source)
{
	*source = token;
	play.armed[token] = true;
	return 0;
}

int muxq_remove(struct muxq *q, muxq_source source)
{
	assert(play.armed[source]);
	play.armed[source] = false;
	return 0;
}

int muxq_timer_add(struct muxq *q, int64_t after_ns, int64_t interval_ns,
		   uint64_t token, muxq_source *source)
{
	if (source)
		*source = token;
	return muxq_timer_set(q, token, after_ns, interval_ns);
}

int muxq_timer_set(struct muxq *q, muxq_source source, int64_t after_ns,
		   int64_t interval_ns)
{
	play.armed[source] = after_ns >= 0;
	return 0;
}

int transport_listen(void)
{
	return NO_FD;
}

int transport_accept(int listener)
{
	bool calling = play.calling;

	play.calling = false;
	return calling ? NO_FD : -EAGAIN;
}

int transport_connect(void)
{
	return NO_FD;
}

/* The job's digest is known from here on. */
int muxq_open(struct muxq **q, const struct muxq_opts *opts)
{
	if (play.flags & JOINED)
		put_meeting();
	return 0;
}

/* The make rules point the calls that a peer cannot see at this. */
int peers_ignore(void)
{
	return 0;
}

/* Workers reduce the values, since there is no engine. */
static void run_rank(void)
{
	char *argv[16] = { "rank", "--size=3", "--threads=1", "--no-offload",
			   play.flags & AS_FOLLOWER ? "--rank=1" : "--rank=0" };
	int argc = 0;

	while (argv[argc])
		argc++;
	for (const char *const *arg = play.args; *arg; arg++)
		argv[argc++] = (char *)*arg;
	program_main(argc, argv);
}

void peers_play(const char *const *args, const uint8_t *script, size_t size)
{
	play = (struct play){ .args = args, .script = { script, size } };
	play.flags = wire_get(&play.script, 1);
	program_run(run_rank);
	/* Or the program would have refused its arguments. */
	assert(play.armed[TOKEN_SECOND]);
	free(play.frame);
}
