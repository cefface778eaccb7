// SPDX-License-Identifier: MIT
/* For guests.sh: two guests talk over RDMA, and then the server's link goes down. */
#include <stdlib.h>
#include <string.h>

#include "rdma.h"

#define PORT 7000
#define TOTAL 400000

static void serve(struct muxq *q)
{
	struct sockaddr_storage address =
		address_of(getenv("GUEST_ADDR"), PORT);
	int listener = muxq_rdma_listen(&address);
	struct muxq_event event;

	attach(q, next_request(listener), .sharing = MUXQ_IN_ORDER);
	for (size_t done = 0; done <= TOTAL; done += event.length) {
		event = expect(q, MUXQ_MESSAGE);
		if (done < TOTAL)
			echo(q, &event, NULL);
	}
	must(!system("ip link set eth0 down"));
}

static void ask(struct muxq *q)
{
	struct sockaddr_storage address = address_of(getenv("PEER_ADDR"), PORT);
	char *data = registered(q, TOTAL, 1);
	struct muxq_event event;
	muxq_source source;

	/* The server may not be listening yet. */
	for (int tries = 0;; tries++, pause_ns(200 * MS)) {
		source = attach(q, muxq_rdma_connect(&address, 1));
		must(!muxq_send(q, source, PART(data, 1), 1, 0, 0));
		finish(q, (event = next(q), &event));
		if (event.events == MUXQ_MESSAGE)
			break;
		must(event.error == -ECONNREFUSED && tries < 50);
	}
	must(!muxq_send(q, source, PART(data + 1, TOTAL - 1), 1, 0, 0));
	expect_bytes(q, data + 1, TOTAL - 1);

	/* Then nothing is under way that could fail by itself. */
	must(!muxq_send(q, source, TEXT("!"), 1, 0, 0));
	must(!muxq_receive(q, source, PART(data, 1), 1, 0, 0));
	must(muxq_wait(q, &event, 1, 4 * PATIENCE) == 1);
	must(event.events == MUXQ_RECEIVED && event.error == -ETIMEDOUT);
	finish(q, &event);
	must(expect(q, MUXQ_END).error == -ETIMEDOUT);
}

int main(int argc, char **argv)
{
	must(argc == 2);
	(strcmp(argv[1], "serve") ? ask : serve)(open_engine());
	return 0;
}
