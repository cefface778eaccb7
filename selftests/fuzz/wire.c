// SPDX-License-Identifier: MIT
/* Steps on RDMA endpoints, and by a peer that says what it likes on the wire. */
#include <dlfcn.h>
#include <glob.h>
#include <muxq_rdma_abi.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "rdma.h"

#define SOON (200 * MS)
#define PEER_QUEUE 64

static struct sockaddr_storage address;
static int listener;

static struct {
	struct rdma_cm_id *id; /* once it is connected */
	struct ibv_mr *mr;
	struct frame frames[2];
} peer;

static void listen_once(void)
{
	struct sockaddr_storage fresh;

	if (listener)
		return;
	listener = rdma_listener(&fresh);
	address = fresh;
}

/* Left to itself, libibverbs would load every driver in every child. */
void wire_prepare(void)
{
	glob_t found;

	must(!glob("/usr/lib/*/libibverbs/librxe-*.so", 0, NULL, &found));
	must(dlopen(found.gl_pathv[0], RTLD_NOW));
	ibv_free_device_list(ibv_get_device_list(NULL));
}

void do_endpoint(struct dice *d)
{
	struct sockaddr_storage copy;
	uint32_t index = roll(d, FILES);
	int fd, ret;

	listen_once();
	copy = address;
	fd = roll(d, 3) ? open("/dev/muxq_rdma", O_RDWR) : files[index].fd;
	switch (roll(d, 6)) {
	case 0:
		((struct sockaddr_in *)&copy)->sin_port *= roll(d, 2);
		call(d, fd, MUXQ_IOC_RDMA_LISTEN, &copy);
		break;
	case 1:
		ret = call(d, roll(d, 4) ? listener : fd, MUXQ_IOC_RDMA_ACCEPT,
			   &copy);
		fd = ret < 0 ? fd : ret;
		break;
	case 2:
		fd = dup(listener);
		break;
	case 3:
		close(listener);
		listener = 0;
		break;
	default:
		call(d, fd, MUXQ_IOC_RDMA_RESOLVE, &copy);
	}
	files[index] = (struct file){ fd, -1 };
	for (int i = 0; i < QUEUES; i++)
		queues[i].attached[index] = false;
}

static void adopt(struct queue *q, uint32_t index, int fd, struct dice *d)
{
	files[index] = (struct file){ fd, -1 };
	attach_file(q, index, d);
}

static void accept_into(struct queue *q, uint32_t index, struct dice *d)
{
	if (q && readable(listener, SOON))
		adopt(q, index, muxq_rdma_accept(listener, NULL), d);
}

/* Both ends are the module's, perhaps in two queues. */
void do_connect(struct dice *d)
{
	struct queue *q = some_engine(d);
	uint32_t index = roll(d, 3);

	if (!q)
		return;
	listen_once();
	adopt(q, index, muxq_rdma_connect(&address, 1), d);
	if (roll(d, 8))
		accept_into(some_engine(d), index + 1, d);
}

static bool next_event_is(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	bool is;

	if (!readable(id->channel->fd, SOON) ||
	    rdma_get_cm_event(id->channel, &event))
		return false;
	is = event->event == type;
	rdma_ack_cm_event(event);
	return is;
}

static struct rdma_cm_id *peer_create(void)
{
	struct ibv_qp_init_attr attr = {
		.cap = { PEER_QUEUE, PEER_QUEUE, 1, 1 }, .qp_type = IBV_QPT_RC
	};
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	must(channel && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(id, NULL, (void *)&address, 1000) &&
	     next_event_is(id, RDMA_CM_EVENT_ADDR_RESOLVED));
	must(!rdma_resolve_route(id, 1000) &&
	     next_event_is(id, RDMA_CM_EVENT_ROUTE_RESOLVED));
	must(!rdma_create_qp(id, NULL, &attr));
	if (!peer.mr)
		peer.mr = rdma_reg_msgs(id, peer.frames, sizeof(peer.frames));
	must(peer.mr);
	return id;
}

void do_peer(struct dice *d)
{
	struct queue *q = some_engine(d);
	uint32_t index = roll(d, 2);
	struct muxq_wire_hello hello = {
		htonl(MUXQ_WIRE_MAGIC),
		htons(MUXQ_WIRE_VERSION),
		htons(pick(d, 0, 0, 2, 4, 16, 65535)),
		htonl(pick(d, 256, 4096, 1 << 30)),
	};
	struct rdma_conn_param param = { &hello, sizeof(hello), roll(d, 3),
					 roll(d, 3), .retry_count = 2 };
	struct rdma_cm_id *id;

	listen_once();
	id = peer_create();
	for (int n = pick(d, 0, 2, 24, 24); n; n--)
		rdma_post_recv(id, NULL, &peer.frames[0], sizeof(*peer.frames),
			       peer.mr);
	spoil(d, &hello, sizeof(hello));
	if (rdma_connect(id, &param))
		return;
	accept_into(q, index, d);
	if (next_event_is(id, RDMA_CM_EVENT_ESTABLISHED))
		peer.id = id;
}

static bool has_peer(struct dice *d)
{
	if (!peer.id)
		do_peer(&(struct dice){ d->step, 10 });
	return peer.id;
}

static void peer_post_send(struct ibv_send_wr wr, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)&peer.frames[1], length,
			       peer.mr->lkey };
	struct ibv_send_wr *bad;

	wr.sg_list = &sge;
	wr.num_sge = 1;
	ibv_post_send(peer.id->qp, &wr, &bad);
}

void do_peer_send(struct dice *d)
{
	struct frame *frame = &peer.frames[1];
	uint32_t length = sizeof(struct muxq_wire_header);
	uint16_t type;

	if (!has_peer(d))
		return;
	type = pick(d, DATA, DATA, DATA, DATA, GIVE, GIVE, END, OPEN, ASK, ASK,
		    RECALL, RETURN);
	frame->type = htons(type);
	frame->credits = htons(type == GIVE || type == RECALL ?
				       pick(d, 1, 2, 8, 256) :
				       !roll(d, 8));
	if (type == DATA)
		length += pick(d, 1, 8, 200, 4096, 4096, 4097);
	for (int i = 0; i < 8; i++)
		frame->data[i] = roll(d, 2) ? 0 : roll(d, 256);
	spoil(d, frame, 8);
	for (int n = pick(d, 1, 1, 1, 3, 8, 17); n; n--)
		peer_post_send((struct ibv_send_wr){ .opcode = IBV_WR_SEND },
			       length);
	pause_ns(roll(d, 3) * MS);
}

void do_peer_access(struct dice *d)
{
	struct muxq_place place = some_queue(d)->place;
	struct ibv_send_wr wr = {
		.opcode = pick(d, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
			       IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND_WITH_IMM,
			       IBV_WR_SEND_WITH_INV),
		.invalidate_rkey = place.key,
	};

	if (!has_peer(d))
		return;
	if (!roll(d, 6)) {
		rdma_disconnect(peer.id);
		return;
	}
	spoil(d, &place, sizeof(place));
	wr.wr.rdma.remote_addr = place.address;
	wr.wr.rdma.rkey = place.key;
	peer_post_send(wr, pick(d, 0, 4, 8, 5000));
}
