// SPDX-License-Identifier: MIT
/*
 * cm_find_remote_id() can walk from a root that has been freed. This abandons
 * connects while their listener refuses them. Run it in a guest with KASAN, or with
 * slub_debug=P. To hit the window soon, put mdelay(5) before that function's lock.
 *
 *   cc -pthread cm_remote_id.c -lrdmacm && ./a.out OWN_ADDRESS SECONDS
 */
#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLIENTS 4

static struct sockaddr_in address = { .sin_family = AF_INET };
static atomic_uint connects;

static struct rdma_cm_id *create_id(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id;

	if (!channel || rdma_create_id(channel, &id, NULL, RDMA_PS_TCP))
		err(1, "cm_id");
	return id;
}

/* Returns the cm_id of the next event, if that is of this type. */
static struct rdma_cm_id *next_event(struct rdma_event_channel *channel,
				     enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	if (rdma_get_cm_event(channel, &event))
		err(1, "event");
	id = event->event == type ? event->id : NULL;
	rdma_ack_cm_event(event);
	return id;
}

static void *refuse(void *channel)
{
	for (;;) {
		struct rdma_cm_id *id =
			next_event(channel, RDMA_CM_EVENT_CONNECT_REQUEST);

		if (id)
			rdma_destroy_id(id);
	}
	return NULL;
}

/* Destroying a cm_id that awaits its reply sends a REJ with the reason "timeout". */
static void *abandon(void *unused)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	for (;;) {
		struct rdma_conn_param param = { .qp_num = ++connects };
		struct rdma_cm_id *id = create_id(channel);

		if (rdma_resolve_addr(id, NULL, (void *)&address, 2000) ||
		    !next_event(channel, RDMA_CM_EVENT_ADDR_RESOLVED) ||
		    rdma_resolve_route(id, 2000) ||
		    !next_event(channel, RDMA_CM_EVENT_ROUTE_RESOLVED) ||
		    rdma_connect(id, &param))
			err(1, "connect");
		rdma_destroy_id(id);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *listener = create_id(channel);
	pthread_t thread;

	if (argc != 3 || !inet_aton(argv[1], &address.sin_addr))
		errx(2, "usage: %s OWN_ADDRESS SECONDS", argv[0]);
	if (rdma_bind_addr(listener, (void *)&address) ||
	    rdma_listen(listener, 1024))
		err(1, "listen");
	address.sin_port = rdma_get_src_port(listener);

	pthread_create(&thread, NULL, refuse, channel);
	for (int i = 0; i < CLIENTS; i++)
		pthread_create(&thread, NULL, abandon, NULL);
	sleep(atoi(argv[2]));
	printf("abandoned %u connects\n", connects);
	_exit(fflush(stdout));
}
