// SPDX-License-Identifier: MIT
/* The three calls in which transports differ. The engine does all the rest. */
#include <err.h>
#include <errno.h>
#include <muxq_rdma.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "../args.h"
#include "internal.h"

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

/* Takes a host's addresses round-robin, since the leader listens on only one. */
static socklen_t resolve(const char *host, struct sockaddr_storage *address)
{
	struct addrinfo *all = arg_address(host, cluster.port), *one = all;
	static unsigned int calls;
	unsigned int skip;
	socklen_t length;

	for (skip = calls++; skip; skip--)
		one = one->ai_next ?: all;
	length = one->ai_addrlen;
	memcpy(address, one->ai_addr, length);
	freeaddrinfo(all);
	return length;
}

static int give_up(int fd)
{
	int error = errno;

	close(fd);
	return -error;
}

/* Accepted sockets inherit the options. */
static int tcp_socket(int family)
{
	int fd = socket(family, SOCK_STREAM | SOCKET_FLAGS, 0), on = 1;

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		return give_up(fd);
	return fd;
}

/* Trying again would not cure these. */
static int rdma_endpoint(int fd)
{
	if (fd == -ENOENT || fd == -EACCES)
		errx(1,
		     "--transport rdma needs muxq_rdma.ko: /dev/muxq_rdma: %s",
		     strerror(-fd));
	return fd;
}

int transport_listen(void)
{
	struct sockaddr_storage address = {};
	socklen_t length = resolve(cluster.bind, &address);
	int fd;

	if (cluster.rdma)
		return rdma_endpoint(muxq_rdma_listen(&address));
	fd = tcp_socket(address.ss_family);
	if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, length) ||
			listen(fd, SOMAXCONN)))
		return give_up(fd);
	return fd;
}

int transport_accept(int listener)
{
	int fd;

	if (cluster.rdma)
		return muxq_rdma_accept(listener, NULL);
	fd = accept4(listener, NULL, NULL, SOCKET_FLAGS);
	return fd < 0 ? -errno : fd;
}

/* This does not wait. A refusal may come later, as MUXQ_END. */
int transport_connect(void)
{
	struct sockaddr_storage address = {};
	socklen_t length = resolve(cluster.leader, &address);
	int fd;

	if (cluster.rdma)
		return rdma_endpoint(muxq_rdma_connect(&address, 1));
	fd = tcp_socket(address.ss_family);
	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, length) &&
	    errno != EINPROGRESS)
		return give_up(fd);
	return fd;
}
