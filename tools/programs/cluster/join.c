// SPDX-License-Identifier: MIT
/*
 * How ranks meet, in whatever order they start.
 *
 * A rank dials until the leader answers its hello with a heartbeat, for one link
 * and then for the other. When all links are up, the leader says to start. A
 * caller that does not belong is refused, and the job goes on without it.
 */
#include <err.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

#define MAGIC 0x6d757871636c0001ULL /* "muxqcl", and a version */
#define REDIAL_NS 50000000

enum refusal {
	WELCOME,
	OTHER_SIZE,
	OTHER_JOB,
	RANK_TAKEN,
	NR_REFUSALS
};

static const char *const refusals[NR_REFUSALS] = {
	[OTHER_SIZE] = "the number of ranks differs",
	[OTHER_JOB] = "the program, its input or its options differ",
	[RANK_TAKEN] = "another process has that rank",
};

static muxq_source listening, redial;
static int listener, dial_error;

void join_begin(void)
{
	if (cluster.rank != LEADER) {
		must(muxq_timer_add(self.q, -1, 0, TOKEN_REDIAL, &redial),
		     "add a timer");
		join_dial();
		return;
	}
	listener = transport_listen();
	if (listener < 0)
		errx(1, "rank 0: cannot listen on %s port %d: %s", cluster.bind,
		     cluster.port, strerror(-listener));
	must(muxq_add(self.q, listener, POLLIN, TOKEN_LISTENER, &listening),
	     "watch the listener");
}

void join_accept(void)
{
	int fd;

	while ((fd = transport_accept(listener)) != -EAGAIN) {
		if (fd == -ECONNABORTED)
			continue;
		/* Strangers may be holding the fds. Each tick tries again. */
		if (fd == -EMFILE || fd == -ENFILE)
			return;
		must(fd, "accept");
		link_attach(fd);
	}
}

static void dial_later(int error)
{
	dial_error = error;
	must(muxq_timer_set(self.q, redial, REDIAL_NS, 0), "set a timer");
}

void join_dial(void)
{
	int fd = transport_connect();
	struct link *link = fd < 0 ? NULL : link_attach(fd);
	struct wire_out hello = {};

	if (!link) {
		dial_later(fd < 0 ? fd : -EMFILE);
		return;
	}
	/* Mail comes second, so that the start cannot overtake either answer. */
	link->kind = self.links[LEADER][LINK_VALUES] ? LINK_MAIL : LINK_VALUES;
	wire_put(&hello, MAGIC, 8);
	wire_put(&hello, self.program->job, 8);
	wire_put(&hello, cluster.size, 2);
	wire_put(&hello, cluster.rank, 2);
	wire_put(&hello, link->kind, 1);
	link_send(link, FRAME_HELLO, &hello);
}

void join_failed(struct link *link, int error)
{
	link_close(link);
	if (cluster.rank != LEADER)
		dial_later(error ?: -ECONNREFUSED);
}

/* Returns a rank that lacks a link, or 0. */
static int missing_rank(void)
{
	int rank;

	for (rank = 1; rank < cluster.size; rank++)
		if (!self.links[rank][LINK_MAIL] ||
		    !self.links[rank][LINK_VALUES])
			return rank;
	return 0;
}

static void start_all(void)
{
	int rank;

	/* Only this thread runs so far, so nobody has claimed the listener. */
	must(muxq_remove(self.q, listening), "stop listening");
	close(listener);
	for (rank = 1; rank < cluster.size; rank++) {
		values_offload(self.links[rank][LINK_VALUES]);
		cluster_send(rank, FRAME_START, NULL);
	}
	self.phase = RUNNING;
}

static void refuse(struct link *link, enum refusal why)
{
	struct wire_out body = {};

	warnx("rank 0: refused rank %d: %s", link->rank, refusals[why]);
	wire_put(&body, why, 1);
	link_send(link, FRAME_REFUSAL, &body);
	link_close(link);
}

static void bring_up(struct link *link)
{
	link->state = LINK_UP;
	self.links[link->rank][link->kind] = link;
}

static void admit(struct link *link)
{
	bring_up(link);
	link_send(link, FRAME_BEAT, NULL);
	if (!missing_rank())
		start_all();
}

static void take_hello(struct link *link, unsigned int type,
		       struct wire_in *hello)
{
	uint64_t magic = wire_get(hello, 8);
	uint64_t job = wire_get(hello, 8);
	int size = wire_get(hello, 2);

	link->rank = wire_get(hello, 2);
	link->kind = wire_get(hello, 1);
	if (type != FRAME_HELLO || !wire_done(hello) || magic != MAGIC ||
	    link->rank >= size || link->kind >= NR_LINK_KINDS)
		link_close(link);
	else if (size != cluster.size)
		refuse(link, OTHER_SIZE);
	else if (job != self.program->job)
		refuse(link, OTHER_JOB);
	else if (link->rank == LEADER || self.links[link->rank][link->kind])
		refuse(link, RANK_TAKEN);
	else
		admit(link);
}

static bool take_answer(struct link *link, unsigned int type,
			struct wire_in *body)
{
	unsigned int why = type == FRAME_REFUSAL ? wire_get(body, 1) : WELCOME;

	if (!wire_done(body) || why >= NR_REFUSALS)
		return false;
	if (why != WELCOME)
		errx(1, "rank %d: refused by rank 0: %s", cluster.rank,
		     refusals[why]);
	if (type != FRAME_BEAT)
		return false;

	bring_up(link);
	if (link->kind == LINK_VALUES) {
		values_offload(link);
		join_dial();
	}
	return true;
}

/* Takes the first frame of a link, or the start. */
bool join_receive(struct link *link, unsigned int type, struct wire_in *body)
{
	if (link->state == LINK_NEW && cluster.rank == LEADER) {
		take_hello(link, type, body);
		return true;
	}
	if (link->state == LINK_NEW)
		return take_answer(link, type, body);
	if (cluster.rank == LEADER || self.phase != JOINING ||
	    link->kind != LINK_MAIL)
		return false;
	self.phase = RUNNING;
	return wire_done(body);
}

void join_tick(void)
{
	static int seconds;

	if (cluster.rank == LEADER)
		join_accept();
	if (++seconds < cluster.timeout)
		return;
	if (cluster.rank == LEADER)
		errx(1, "rank 0: rank %d did not join within %d s",
		     missing_rank(), cluster.timeout);
	if (!self.links[LEADER][LINK_MAIL])
		errx(1, "rank %d: cannot reach rank 0 at %s port %d: %s",
		     cluster.rank, cluster.leader, cluster.port,
		     strerror(-dial_error ?: ETIMEDOUT));
}
