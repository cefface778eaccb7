// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "rdma.h"

bool has_remote_access(void)
{
	return strcmp(getenv("RDMA_DRIVER") ?: "rxe", "siw");
}

struct sockaddr_storage address_of(const char *host, int port)
{
	struct sockaddr_in in = { AF_INET, htons(port) };
	struct sockaddr_storage address = {};

	must(host && inet_aton(host, &in.sin_addr));
	memcpy(&address, &in, sizeof(in));
	return address;
}

int rdma_listener(struct sockaddr_storage *address)
{
	int fd;

	*address = address_of(getenv("GUEST_ADDR"), 0);
	fd = muxq_rdma_listen(address);
	must(fd >= 0);
	return fd;
}

int next_request(int listener)
{
	int fd;

	must(readable(listener, PATIENCE));
	fd = muxq_rdma_accept(listener, NULL);
	must(fd >= 0);
	return fd;
}

struct ends ends_with(struct muxq *q, struct sockaddr_storage *to, int listener,
		      struct muxq_attach_opts opts)
{
	struct sockaddr_storage address;
	struct ends ends;

	if (!to)
		listener = rdma_listener(&address);
	ends.client_fd = muxq_rdma_connect(to ?: &address, 1);
	ends.client = attach_with(q, ends.client_fd, opts);
	ends.server_fd = next_request(listener);
	ends.server = attach_with(q, ends.server_fd, opts);
	if (!to)
		close(listener);
	return ends;
}

void expect_bytes(struct muxq *q, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		struct muxq_event event = expect(q, MUXQ_MESSAGE);

		must(event.length <= length - done);
		must(!memcmp(event.data, data + done, event.length));
		done += event.length;
		must(!muxq_finish(q, &event, MUXQ_MORE));
	}
}
