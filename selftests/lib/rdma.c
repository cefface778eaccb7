// SPDX-License-Identifier: MIT
#include <arpa/inet.h>
#include <rdma/rdma_verbs.h>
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

void peer_post(struct peer *p, struct frame *frame)
{
	must(!rdma_post_recv(p->id, frame, frame, 4 + FRAGMENT, p->mr));
}

void *peer_connect(void *arg)
{
	struct peer *p = arg;
	struct ibv_qp_init_attr attr = { .cap = { 8, RECEIVES, 1, 1 },
					 .qp_type = IBV_QPT_RC };
	struct rdma_conn_param param = { p->hello, 12, .retry_count = 7 };

	must(!rdma_create_id(NULL, &p->id, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(p->id, NULL, (void *)&p->address, 2000));
	must(!rdma_resolve_route(p->id, 2000) &&
	     !rdma_create_qp(p->id, NULL, &attr));
	p->mr = rdma_reg_msgs(p->id, p->frames, sizeof(p->frames));
	for (int i = 0; i < RECEIVES; i++)
		peer_post(p, &p->frames[i]);
	p->connected = !rdma_connect(p->id, &param);
	if (p->connected)
		memcpy(p->answer, p->id->event->param.conn.private_data, 12);
	return NULL;
}

muxq_source peer_start(struct peer *p, struct muxq *q, uint32_t flags)
{
	int listener = rdma_listener(&p->address);
	muxq_source source;
	pthread_t thread;

	p->hello = HELLO;
	thread = spawn(peer_connect, p);
	source = attach(q, next_request(listener), .flags = flags);
	pthread_join(thread, NULL);
	close(listener);
	must(p->connected);
	return source;
}

void peer_send(struct peer *p, int type, int credits, size_t size)
{
	struct frame *frame = &p->frames[RECEIVES];
	struct ibv_wc wc;

	*frame = (struct frame){ htons(type), htons(credits), "hello" };
	must(!rdma_post_send(p->id, NULL, frame, size, p->mr,
			     IBV_SEND_SIGNALED));
	/* A connection that is ended for this may never acknowledge it. */
	for (int i = 0; i < 1000 && !ibv_poll_cq(p->id->send_cq, 1, &wc); i++)
		pause_ns(MS);
}

struct frame *peer_receive(struct peer *p, struct muxq *q, int64_t patience,
			   size_t *length)
{
	struct muxq_event event;
	struct ibv_wc wc;

	for (int64_t end = now_ns() + patience;
	     !ibv_poll_cq(p->id->recv_cq, 1, &wc);) {
		if (now_ns() > end)
			return NULL;
		if (q)
			must(!muxq_wait(q, &event, 1, MS) ||
			     event.events == MUXQ_CLOSED);
		else
			pause_ns(MS);
	}
	must(wc.status == IBV_WC_SUCCESS && wc.byte_len >= 4);
	*length = wc.byte_len - 4;
	return (struct frame *)(uintptr_t)wc.wr_id;
}
