// SPDX-License-Identifier: MIT
/*
 * The peer of the rdma benchmark, with its best known settings: one CQ for all
 * connections, inline sends, few of them signalled, no flow control, and epoll
 * only when the CQ is empty.
 */
#include <rdma/rdma_verbs.h>
#include <sys/epoll.h>

#include "verbs.h"

#define MAX_ENDS 64
#define RECEIVES 4
#define SENDS 64
#define SIGNAL_PERIOD 32

struct end {
	struct rdma_cm_id *id;
	bool serves;
	unsigned int sends;
};

struct buffer {
	char data[REQUEST_SIZE];
	struct end *end;
};

struct verbs {
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	int epoll_fd, connections;
	unsigned int unacknowledged;
	uint64_t asked, answered;
	struct end ends[2][MAX_ENDS];
	struct buffer buffers[2][MAX_ENDS][RECEIVES];
};

static void post_receive(struct verbs *v, struct buffer *buffer)
{
	must(!rdma_post_recv(buffer->end->id, buffer, buffer->data,
			     REQUEST_SIZE, v->mr));
}

static void post_send(struct end *end, void *data)
{
	int flags = ++end->sends % SIGNAL_PERIOD ? 0 : IBV_SEND_SIGNALED;

	must(!rdma_post_send(end->id, NULL, data, REQUEST_SIZE, NULL,
			     flags | IBV_SEND_INLINE));
}

static void open_cq(struct verbs *v, struct rdma_cm_id *id)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(id->verbs);
	struct epoll_event event = { .events = EPOLLIN };

	must(channel);
	v->cq = ibv_create_cq(id->verbs, 4096, NULL, channel, 0);
	v->mr = ibv_reg_mr(id->pd, v->buffers, sizeof(v->buffers),
			   IBV_ACCESS_LOCAL_WRITE);
	v->epoll_fd = epoll_create1(0);
	must(v->cq && v->mr && !ibv_req_notify_cq(v->cq, 0));
	must(!epoll_ctl(v->epoll_fd, EPOLL_CTL_ADD, channel->fd, &event));
}

static void end_start(struct verbs *v, int serves, int i, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.cap = { SENDS, RECEIVES, 1, 1, REQUEST_SIZE },
		.qp_type = IBV_QPT_RC,
	};

	if (!v->cq)
		open_cq(v, id);
	attr.send_cq = v->cq;
	attr.recv_cq = v->cq;
	must(!rdma_create_qp(id, NULL, &attr));
	v->ends[serves][i] = (struct end){ id, .serves = serves };
	for (int n = 0; n < RECEIVES; n++) {
		v->buffers[serves][i][n].end = &v->ends[serves][i];
		post_receive(v, &v->buffers[serves][i][n]);
	}
}

static void *connect_end(void *id)
{
	must(!rdma_connect(id, &(struct rdma_conn_param){ .retry_count = 7 }));
	return NULL;
}

void *verbs_open(struct sockaddr_storage *address, int connections)
{
	struct verbs *v = zalloc(1, sizeof(*v));
	struct rdma_cm_id *listener, *id;

	v->connections = connections;
	must(!rdma_create_id(NULL, &listener, NULL, RDMA_PS_TCP) &&
	     !rdma_bind_addr(listener, (void *)address) &&
	     !rdma_listen(listener, 1));
	for (int i = 0; i < connections; i++) {
		pthread_t thread;

		must(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) &&
		     !rdma_resolve_addr(id, NULL, rdma_get_local_addr(listener),
					2000) &&
		     !rdma_resolve_route(id, 2000));
		end_start(v, false, i, id);
		thread = spawn(connect_end, id);
		must(!rdma_get_request(listener, &id));
		end_start(v, true, i, id);
		must(!rdma_accept(id, NULL));
		pthread_join(thread, NULL);
	}
	return v;
}

static void await(struct verbs *v)
{
	struct epoll_event event;
	struct ibv_cq *cq;
	void *context;

	must(epoll_wait(v->epoll_fd, &event, 1, -1) == 1);
	must(!ibv_get_cq_event(v->cq->channel, &cq, &context));
	if (++v->unacknowledged % 1024 == 0)
		ibv_ack_cq_events(cq, 1024);
	must(!ibv_req_notify_cq(cq, 0));
}

static void complete(struct verbs *v, const struct ibv_wc *wc)
{
	struct buffer *buffer = (void *)(uintptr_t)wc->wr_id;

	must(wc->status == IBV_WC_SUCCESS);
	if (!buffer)
		return;
	if (buffer->end->serves) {
		request_serve(buffer->data);
		post_send(buffer->end, buffer->data);
	} else {
		request_check(buffer->data);
		v->answered++;
	}
	post_receive(v, buffer);
}

void verbs_exchange(void *arg, int ready, int echoes)
{
	struct ibv_wc wc[MAX_BATCH];
	uint64_t request[REQUEST_SIZE / sizeof(uint64_t)];
	struct verbs *v = arg;

	for (int done = 0; done < echoes; done += ready) {
		for (int i = 0; i < ready; i++) {
			request_fill(request, v->asked++, 0);
			post_send(&v->ends[false][(done + i) % v->connections],
				  request);
		}
		while (v->answered < v->asked) {
			int count = ibv_poll_cq(v->cq, MAX_BATCH, wc);

			if (!count)
				await(v);
			for (int i = 0; i < count; i++)
				complete(v, &wc[i]);
		}
	}
}
