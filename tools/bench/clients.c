// SPDX-License-Identifier: MIT
/* HTTP clients on loopback, in one thread, that check every reply. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "clients.h"

#define CONNECTIONS 64
#define REQUEST(path) "GET " path " HTTP/1.1\r\nHost: localhost\r\n\r\n"

static const char status[] = "HTTP/1.1 200";

struct connection {
	int fd;
	int64_t due;
	size_t head; /* bytes that have come, while it is not whole */
	ssize_t body; /* or -1 until then */
	char text[512];
};

struct http_clients {
	int epoll_fd;
	char request[128];
	struct iovec body;
	struct connection all[CONNECTIONS];
	/* Those with no request, from idle[first] on. They are used round-robin. */
	struct connection *idle[CONNECTIONS];
	unsigned int first, nr_idle;
};

struct http_clients *http_connect(int port, const char *path, const void *body,
				  size_t length)
{
	struct http_clients *clients = zalloc(1, sizeof(*clients));
	struct sockaddr_in address = loopback(port);

	snprintf(clients->request, sizeof(clients->request), REQUEST("%s"),
		 path);
	clients->body = (struct iovec){ (void *)body, length };
	clients->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	for (int i = 0; i < CONNECTIONS; i++) {
		struct connection *c = &clients->all[i];
		struct epoll_event event = { EPOLLIN | EPOLLET, { .ptr = c } };

		c->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
		must(!connect(c->fd, (void *)&address, sizeof(address)));
		must(!epoll_ctl(clients->epoll_fd, EPOLL_CTL_ADD, c->fd,
				&event));
		clients->idle[clients->nr_idle++] = c;
	}
	return clients;
}

static void ask(struct http_clients *clients, int64_t due, bool slow)
{
	struct connection *c = clients->idle[clients->first++ % CONNECTIONS];
	const char *request = slow ? REQUEST("/slow") : clients->request;

	clients->nr_idle--;
	c->due = due;
	c->head = 0;
	c->body = -1;
	must(send(c->fd, request, strlen(request), 0) > 0);
}

/* Returns how many of these bytes are the head's. */
static size_t take_head(struct connection *c, const char *bytes, size_t count)
{
	size_t before = c->head;
	const char *end;

	count = MIN(count, sizeof(c->text) - 1 - before);
	memcpy(c->text + before, bytes, count);
	c->head += count;
	c->text[c->head] = '\0';
	end = strstr(c->text, "\r\n\r\n");
	if (!count || (end && strncmp(c->text, status, strlen(status))))
		errx(1, "wrong reply: %s", c->text);
	if (!end)
		return count;
	c->body = 0;
	return end + 4 - c->text - before;
}

/* Returns whether the reply is whole. */
static bool receive(struct connection *c, const struct iovec *body)
{
	static char bytes[256 << 10];
	ssize_t count;

	while ((count = recv(c->fd, bytes, sizeof(bytes), MSG_DONTWAIT)) > 0) {
		size_t at = 0;

		while (c->body < 0 && at < (size_t)count)
			at += take_head(c, bytes + at, count - at);
		if (c->body < 0)
			continue;
		count -= at;
		if ((size_t)(c->body + count) > body->iov_len ||
		    memcmp(bytes + at, body->iov_base + c->body, count))
			errx(1, "wrong body after: %s", c->text);
		c->body += count;
		if ((size_t)c->body == body->iov_len)
			return true;
	}
	if (!count)
		errx(1, "the server has closed a connection");
	return false;
}

/* At a rate, arrivals are at random, and the same in each run. */
struct http_outcome http_run(struct http_clients *clients,
			     const struct http_load *load)
{
	double *ms =
		zalloc(2 * load->rate * load->ns / SECOND + 100, sizeof(*ms));
	int64_t now = now_ns(), due = now, end = now + load->ns;
	struct http_outcome outcome = {};
	unsigned short seed[3] = {};
	long asked = 0;

	while (due < end || outcome.requests < asked) {
		struct epoll_event events[CONNECTIONS];
		struct timespec wait = { .tv_sec = 60 };
		int count;

		while (due <= now && due < end && clients->nr_idle) {
			asked++;
			ask(clients, due,
			    load->slow_every && !(asked % load->slow_every));
			due = load->rate ? due - log1p(-erand48(seed)) *
							   SECOND / load->rate :
					   now;
		}
		if (due < end && clients->nr_idle)
			wait = (struct timespec){ (due - now) / SECOND,
						  (due - now) % SECOND };
		else if (outcome.requests == asked)
			break;
		count = epoll_pwait2(clients->epoll_fd, events, CONNECTIONS,
				     &wait, NULL);
		if (!count && wait.tv_sec == 60)
			errx(1, "no reply for a minute");

		now = now_ns();
		for (int i = 0; i < count; i++) {
			struct connection *c = events[i].data.ptr;

			if (!receive(c, &clients->body))
				continue;
			if (load->rate)
				ms[outcome.requests] =
					(double)(now - c->due) / MS;
			outcome.requests++;
			clients->idle[(clients->first + clients->nr_idle++) %
				      CONNECTIONS] = c;
		}
	}

	outcome.p50_ms = load->rate ? quantile(ms, asked, 0.5) : NAN;
	outcome.p99_ms = load->rate ? quantile(ms, asked, 0.99) : NAN;
	free(ms);
	return outcome;
}

void http_close(struct http_clients *clients)
{
	for (int i = 0; i < CONNECTIONS; i++)
		close(clients->all[i].fd);
	close(clients->epoll_fd);
	free(clients);
}
