// SPDX-License-Identifier: MIT
/* stall: a healthy client beside peers that stop, trickle or never read. */
#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <muxq_engine.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"
#include "contenders.h"

#define PEERS 5000
#define WORKERS 4
#define SMALL 100
#define LARGE (1 << 20)
/* The most that a peer has sent when it stops. */
#define STOP_AT (64 << 10)
#define DEAF_MESSAGE 4096
#define DEAF_MESSAGES 48
/* Most of the time that the default deadlines give the bad peers. */
#define DURATION (50 * SECOND)

/* Each echoes messages that start with their length. */
struct server {
	struct muxq *q;
	int listener, epoll_fd;
	struct sockaddr_in address;
	pthread_t workers[WORKERS];
	atomic_int open;
	atomic_bool stopping;
};

static void *engine_work(void *arg)
{
	struct server *s = arg;
	struct muxq_event ev;

	while (muxq_wait(s->q, &ev, 1, -1) == 1) {
		struct iovec reply = { ev.data, ev.length };

		if (ev.events == MUXQ_MESSAGE) {
			must(!muxq_reply(s->q, &ev, &reply, 1, MUXQ_MORE, 0));
		} else if (ev.events == MUXQ_END) {
			muxq_remove(s->q, ev.source);
			must(!muxq_finish(s->q, &ev, MUXQ_MORE));
		} else if (ev.events == MUXQ_CLOSED) {
			close(ev.token);
			s->open--;
		}
	}
	return NULL;
}

/* The peer reads into a buffer for each connection, and has no limit on those. */
struct connection {
	int fd;
	char *data;
	size_t size, have, sent;
};

/* Returns what to wait for, or 0 at the end. */
static uint32_t echo_some(struct connection *c)
{
	for (;;) {
		size_t need = c->have < 4 ? 4 : 4 + ntohl(*(uint32_t *)c->data);
		ssize_t n;

		if (c->have >= need) {
			n = send(c->fd, c->data + c->sent, need - c->sent,
				 MSG_NOSIGNAL);
			if (n < 0)
				return errno == EAGAIN ? EPOLLOUT : 0;
			c->sent += n;
			if (c->sent < need)
				return EPOLLOUT;
			memmove(c->data, c->data + need, c->have -= need);
			c->sent = 0;
			if (!c->have)
				return EPOLLIN;
			continue;
		}
		if (c->size < MAX(need, 4096)) {
			c->size = MAX(need, 4096);
			c->data = realloc(c->data, c->size);
			must(c->data);
		}
		n = recv(c->fd, c->data + c->have, c->size - c->have, 0);
		if (n <= 0)
			return n && errno == EAGAIN ? EPOLLIN : 0;
		c->have += n;
	}
}

static void *epoll_work(void *arg)
{
	struct server *s = arg;
	struct epoll_event ev;

	while (!s->stopping) {
		struct connection *c;

		if (epoll_wait(s->epoll_fd, &ev, 1, 1000) != 1)
			continue;
		c = ev.data.ptr;
		ev.events = echo_some(c) | EPOLLONESHOT;
		if (ev.events != EPOLLONESHOT) {
			must(!epoll_ctl(s->epoll_fd, EPOLL_CTL_MOD, c->fd,
					&ev));
			continue;
		}
		close(c->fd);
		free(c->data);
		free(c);
		s->open--;
	}
	return NULL;
}

static void server_start(struct server *s, enum contender_id id)
{
	struct muxq_opts opts = { sizeof(opts),
				  .backend = contenders[id].backend };

	*s = (struct server){};
	s->listener = listen_loopback(&s->address, 1);
	set_option(s->listener, SOL_TCP, TCP_NODELAY, 1);
	if (id == EPOLL_ONESHOT)
		s->epoll_fd = epoll_create1(0);
	else
		must(!muxq_open(&s->q, &opts) &&
		     !muxq_engine_start(s->q, NULL));
	for (int i = 0; i < WORKERS; i++)
		s->workers[i] = spawn(s->q ? engine_work : epoll_work, s);
}

static void server_stop(struct server *s)
{
	while (s->open)
		sleep_until(now_ns() + 10 * MS);
	s->stopping = true;
	if (s->q)
		muxq_stop(s->q);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(s->workers[i], NULL);
	if (s->q)
		muxq_close(s->q);
	else
		close(s->epoll_fd);
	close(s->listener);
}

/* Both ends of a bad peer are on this machine, so it keeps its own memory small. */
static int dial(struct server *s, bool bad)
{
	const struct muxq_attach_opts opts = {
		sizeof(opts),
		MUXQ_FRAMING_PREFIX,
		MUXQ_IN_ORDER,
		.prefix_width = 4,
	};
	int fd = socket(AF_INET, SOCK_STREAM, 0), other;

	set_option(fd, SOL_TCP, TCP_NODELAY, 1);
	if (bad) {
		set_option(fd, SOL_TCP, TCP_MAXSEG, 1460);
		set_option(fd, SOL_SOCKET, SO_RCVBUF, 2048);
	}
	must(!connect(fd, (void *)&s->address, sizeof(s->address)));
	other = accept4(s->listener, NULL, NULL, SOCK_NONBLOCK);
	s->open++;
	if (s->q) {
		must(!muxq_attach(s->q, other, &opts, other, NULL));
	} else {
		struct connection *c = zalloc(1, sizeof(*c));
		struct epoll_event ev = { EPOLLIN | EPOLLONESHOT, { c } };

		c->fd = other;
		must(!epoll_ctl(s->epoll_fd, EPOLL_CTL_ADD, other, &ev));
	}
	return fd;
}

static char *messages_of(uint32_t length, int count)
{
	char *bytes = zalloc(count, length);

	for (int i = 0; i < count; i++) {
		memset(bytes + i * length, 'a' + i, length);
		*(uint32_t *)(bytes + i * length) = htonl(length - 4);
	}
	return bytes;
}

enum {
	STOPS,
	TRICKLES,
	DEAF,
	KINDS
};

static int peers[PEERS];
static atomic_bool trickling;

/* A byte a second from each. */
static void *trickle(void *unused)
{
	int64_t due = now_ns();

	for (int i = TRICKLES; trickling;
	     i = i + KINDS < PEERS ? i + KINDS : TRICKLES) {
		due += SECOND * KINDS / PEERS;
		sleep_until(due);
		must(send(peers[i], "x", 1, MSG_NOSIGNAL) == 1);
	}
	return NULL;
}

static void misbehave(struct server *s)
{
	char *large = messages_of(LARGE, 1),
	     *many = messages_of(DEAF_MESSAGE, DEAF_MESSAGES);
	unsigned int seed = 1;

	for (int i = 0; i < PEERS; i++) {
		size_t length = 5000 + rand_r(&seed) % (STOP_AT - 5000);

		peers[i] = dial(s, true);
		if (i % KINDS == DEAF) {
			set_option(peers[i], SOL_SOCKET, SO_SNDBUF, 128 << 10);
			must(send(peers[i], many, DEAF_MESSAGE * DEAF_MESSAGES,
				  MSG_DONTWAIT) > 0);
		} else {
			must(send(peers[i], large, length, 0) ==
			     (ssize_t)length);
		}
	}
	free(large);
	free(many);
}

/* In milliseconds, from when each request was due. *@early is of the first tenth. */
static double p99_of(int fd, uint32_t length, int64_t mean_gap, double *early)
{
	int requests = DURATION / mean_gap;
	char *message = messages_of(length, 1), *reply = zalloc(1, length);
	double *latencies = zalloc(requests, sizeof(double)), p99;
	unsigned short seed[3] = { 1 };
	int64_t due = now_ns();

	for (int i = 0; i < requests; i++) {
		due -= mean_gap * log(1 - erand48(seed));
		sleep_until(due);
		must(send(fd, message, length, 0) == length);
		must(recv(fd, reply, length, MSG_WAITALL) == length);
		latencies[i] = (double)(now_ns() - due) / MS;
		must(!memcmp(message, reply, length));
	}
	*early = quantile(latencies, requests / 10, 0.99);
	p99 = quantile(latencies, requests, 0.99);
	free(message);
	free(reply);
	free(latencies);
	return p99;
}

enum {
	ALONE,
	BESIDE,
	BESIDE_EARLY,
	NR_STALL_FIGURES
};

static void measure(enum contender_id id, uint32_t length, int64_t mean_gap,
		    double figures[NR_STALL_FIGURES])
{
	struct linger at_once = { .l_onoff = 1 };
	pthread_t trickler;
	struct server s;
	int fd;

	server_start(&s, id);
	fd = dial(&s, false);
	settle();
	figures[ALONE] = p99_of(fd, length, mean_gap, &(double){ 0 });

	misbehave(&s);
	trickling = true;
	trickler = spawn(trickle, NULL);
	figures[BESIDE] = p99_of(fd, length, mean_gap, &figures[BESIDE_EARLY]);
	/* No deadline and no pressure has made it easier. */
	must(s.open == PEERS + 1);

	trickling = false;
	pthread_join(trickler, NULL);
	close(fd);
	for (int i = 0; i < PEERS; i++) {
		setsockopt(peers[i], SOL_SOCKET, SO_LINGER, &at_once,
			   sizeof(at_once));
		close(peers[i]);
	}
	server_stop(&s);
}

/* Returns the engine's ratio. */
static double compare(const char *title, uint32_t length, int64_t mean_gap)
{
	static const enum contender_id ids[] = { ENGINE, ENGINE_EPOLL,
						 EPOLL_ONESHOT };
	double figures[ARRAY_SIZE(ids)][NR_STALL_FIGURES];

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		progress("%u bytes on %s", length, contenders[ids[i]].name);
		measure(ids[i], length, mean_gap, figures[i]);
	}
	table(COLUMNS("alone", "beside 5,000", "their first 5 s"), "%s", title);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		row(contenders[ids[i]].name, figures[i]);
	return figures[0][BESIDE] / figures[0][ALONE];
}

void bench_stall(void)
{
	double small = compare("p99 of 100-byte echoes, in ms", SMALL, MS);
	double large = compare("p99 of 1 MiB echoes, in ms", LARGE, 50 * MS);

	result("p99_vs_alone", fmax(small, large));
}
