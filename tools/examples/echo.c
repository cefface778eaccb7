// SPDX-License-Identifier: MIT
/* muxq-echo PORT: a threaded echo server on loopback. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <muxq.h>
#include <stdlib.h>
#include <unistd.h>

#define RETRY_NS 100000000

static muxq_source listener, retry;

static unsigned int accept_one(struct muxq *q, int from)
{
	int fd = accept4(from, NULL, NULL, SOCK_NONBLOCK);

	if (fd >= 0 && muxq_add(q, fd, POLLIN | POLLOUT, fd, NULL))
		close(fd);
	/* Out of fds, say. No new edge will come for those who wait. */
	if (fd < 0 && errno != EAGAIN)
		muxq_timer_set(q, retry, RETRY_NS, 0);
	return fd >= 0 ? MUXQ_AGAIN : 0;
}

static unsigned int handle(struct muxq *q, const struct muxq_event *ev,
			   void *arg)
{
	int fd = ev->token;
	char buf[4096];
	ssize_t n;

	if (ev->source == retry) {
		muxq_modify(q, listener, POLLIN);
		return 0;
	}
	if (ev->source == listener)
		return accept_one(q, fd);
	/* Take only what could be sent: the socket is the only buffer. */
	n = recv(fd, buf, sizeof(buf), MSG_PEEK);
	if (n > 0)
		n = send(fd, buf, n, MSG_NOSIGNAL);
	if (n > 0)
		return recv(fd, buf, n, 0) > 0 ? MUXQ_AGAIN : 0;
	if (n == 0 || errno != EAGAIN)
		muxq_remove(q, ev->source);
	return 0;
}

static void gone(uint64_t fd, void *arg)
{
	close(fd);
}

int main(int argc, char **argv)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct muxq_run_opts run = { sizeof(run), handle, .gone = gone };
	struct sockaddr_in addr = { .sin_family = AF_INET };
	struct muxq *q;

	if (argc != 2 || atoi(argv[1]) < 1 || atoi(argv[1]) > 65535)
		errx(2, "usage: muxq-echo PORT");
	addr.sin_port = htons(atoi(argv[1]));
	addr.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (bind(fd, (void *)&addr, sizeof(addr)) || listen(fd, SOMAXCONN))
		err(1, "cannot listen");
	errno = -(muxq_open(&q, NULL) ?: muxq_timer_add(q, -1, 0, 0, &retry));
	if (!errno)
		errno = -(muxq_add(q, fd, POLLIN, fd, &listener) ?:
				  muxq_run(q, &run));
	err(1, "cannot serve");
}
