/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * RDMA connections as streams of the engine.
 *
 * An endpoint is a file and its cm_id. An attach gives it a channel: a queue pair
 * with a CQ and a protection domain of its own, so that a grant reaches one peer
 * and a failure one connection. The CQ's handler only schedules the conn, and the
 * engine's turn does all the rest.
 *
 * That will not do where either end receives through the pool of gangs (pool.h),
 * since credits must move while the process is stopped. There the handler queues
 * the endpoint's attendant, a work item that polls and tends the channel as a
 * turn does, and schedules the conn only if there is something in it for that.
 *
 * Verbs that make, change or destroy something are firmware commands, and take
 * milliseconds. They run under endpoint->control alone, which a turn does not wait
 * for: in the thread that attaches, grants or revokes, or in the teardown work.
 *
 * Locks, outermost first
 * ======================
 *
 *   engine->mutex
 *   endpoint->control	the cm_id, the role, the verbs' lives and the grants
 *   endpoint->mutex	the rest of the channel; posting and polling
 *   endpoint->lock	the error, the requests, and handlers' way to the conn
 *			and to the cm_id
 *
 * endpoint->channel is written under both mutexes. The cm_id's own mutex, under
 * which the event handler runs, comes under endpoint->control. Under
 * endpoint->mutex also come muxq_pools_mutex, or a pool's lock and under that the
 * scheduler's.
 *
 * A channel's states
 * ==================
 *
 *   made	by the attach, with memory but no verbs
 *   open	once the same thread has unlocked the engine and made them
 *   stopping	after a failure, a reset or the end. Nothing is posted or polled,
 *		and the engine is told to wait, since DMA may still go on
 *   released	by muxq_endpoint_shut(). Only now does the engine hear the error
 *
 * Lifetimes
 * =========
 *
 * An endpoint belongs to its file or, until it is accepted, to its listener. A
 * conn holds the file. muxq_endpoint_shut() is the one way that the cm_id and
 * the verbs go: in the teardown work, or when the queue or the file is closed.
 * No handler runs after it, and no DMA. The channel's memory stays until the
 * detach, so what has arrived can still be delivered. A detach shuts before its
 * conn is freed, so the CQ's handler reaches the conn with no lock. The attendant
 * reaches it through the channel, and is cancelled when the endpoint is freed.
 */
#ifndef _MUXQ_RDMA_H
#define _MUXQ_RDMA_H

#include <linux/miscdevice.h>
#include <linux/sizes.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "access.h"
#include "core/quota.h"
#include "engine/transport.h"
#include "muxq_rdma_abi.h"
#include "pool.h"

#define MUXQ_CREDITS 16
#define MUXQ_RECEIVES (MUXQ_CREDITS + MUXQ_WIRE_SPARE_RECEIVES)
#define MUXQ_FRAGMENT 4096
#define MUXQ_SENDS 64
#define MUXQ_BOUNCES 16
/* bnxt_re promises more, but refuses it from the kernel. irdma takes 101. */
#define MUXQ_INLINE_SEND 96
/* The pieces of one read or write, or the SENDs that are posted together. */
#define MUXQ_BATCH 8
/* Of memory that is physically in one piece. A bounce buffer can hold this. */
#define MUXQ_PIECE_MAX SZ_64K
#define MUXQ_POLL_BATCH 8
#define MUXQ_READS 16
#define MUXQ_GRANT_PAGES 4096
#define MUXQ_HEADER_SIZE sizeof(struct muxq_wire_header)
#define MUXQ_RECEIVE_SIZE (MUXQ_HEADER_SIZE + MUXQ_FRAGMENT)
/* Buffers that pass from job to job are charged to no cgroup. */
#define MUXQ_POOL_GFP (GFP_KERNEL | __GFP_NOWARN)
/* In the wr_id of a receive. That of a send is its ticket. */
#define MUXQ_WR_RECEIVE BIT_ULL(63)

enum muxq_role {
	MUXQ_ROLE_FRESH,
	MUXQ_ROLE_LISTENER,
	MUXQ_ROLE_ROUTED,
	MUXQ_ROLE_REQUESTED,
	MUXQ_ROLE_USED,
};

struct muxq_endpoint {
	struct mutex control;
	struct mutex mutex;
	struct rdma_cm_id *id; /* NULL once it is shut */
	enum muxq_role role;
	struct muxq_channel *channel;
	struct file *file; /* held while it is attached */
	struct muxq_quota *quota;
	kuid_t payer;
	struct sockaddr_storage
		address; /* a listener's own, or a request's peer */
	struct net *net; /* a listener's, which is held */
	char device_name[IB_DEVICE_NAME_MAX]; /* empty until it is bound to one */
	struct work_struct teardown;
	struct delayed_work rebinding; /* of a listener, after a failover */
	u32 failed_rebinds;
	struct delayed_work ticker;
	struct delayed_work attendant;
	struct work_struct follower; /* the same, behind a device in software */
	bool attended; /* either end is pooled; set before the CQ is first armed */

	spinlock_t lock;
	struct muxq_conn *conn;
	int error; /* the first */
	bool connected; /* by the CM's word, or by the peer's traffic */
	bool established; /* by the CM's word */
	u32 steps; /* of resolving that are done */
	atomic_t tick;
	wait_queue_head_t wait; /* for a step of resolving, or a request */
	struct list_head requests; /* a listener's, or the place in that list */
	u32 nr_requests;

	/* From the peer. Set before it is connected, and never again. */
	u32 peer_credits, peer_fragment;
	u8 peer_reads, own_reads;
};

/* A posted receive, or data that has not all been taken. */
struct muxq_receive {
	struct ib_recv_wr wr;
	struct ib_sge sge; /* its length is 0 unless the buffer is mapped */
	struct muxq_wire_header *header; /* the buffer, in which data follows */
	u32 length, offset;
	bool saved; /* @header is a copy, and the buffer is back in the pool */
};

/* What a ticket stands for: a work request, or a piece of one. */
struct muxq_send {
	u64 dma;
	u32 length; /* of a mapping of its own, or 0 */
	u8 direction; /* an enum dma_data_direction */
	bool bounced;
};

struct muxq_mapped {
	void *data;
	u64 dma;
	u32 length; /* 0 unless it is mapped */
	u32 filled; /* of a bounce buffer in the outbox */
};

/* A SEND of a header, and perhaps of data from elsewhere. */
struct muxq_fragment {
	struct ib_send_wr wr;
	struct ib_sge sges[2];
};

struct muxq_channel {
	struct muxq_endpoint *endpoint;
	struct muxq_conn *conn;
	struct ib_device *device; /* NULL once the verbs have gone */
	struct muxq_charges charges;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	bool open;
	int stopping; /* why the verbs are to go */
	int error; /* the same, once they have gone */
	bool up; /* the connection has been established */
	bool iwarp;
	bool requested; /* by the peer */
	bool unopened; /* the side that connects has yet to send anything */
	struct list_head grants;
	/* Not on the stack, where clearing them costs more than the poll. */
	struct ib_wc completions[MUXQ_POLL_BATCH];

	struct muxq_receive receives[MUXQ_RECEIVES];
	u8 inbox[MUXQ_CREDITS];
	/* Those before the head have been read, and wait to be posted again. */
	u32 inbox_reposted, inbox_head, inbox_tail;
	u32 owed; /* credits that the peer has not been given back */
	u32 granted; /* those that it has, or has spent on SENDs not yet seen */
	bool ended; /* the peer has said so */
	struct muxq_loan *loan; /* if this side is pooled */

	struct muxq_mapped headers_out;
	struct muxq_mapped bounces[MUXQ_BOUNCES];
	struct muxq_send sends[MUXQ_SENDS];
	u64 posted, signalled, completed; /* tickets, from 1 */
	u32 bounce_head, bounce_tail;
	u64 read_ticket; /* of the last read */
	u32 max_inline, max_pieces;
	struct muxq_fragment fragments[MUXQ_BATCH];
	u8 scratch[MUXQ_INLINE_SEND];
	u32 credits;
	u64 end_ticket;
	bool blocked; /* the engine waits for a credit or a completion */

	/* If the peer is pooled. */
	u32 outbox; /* bounce buffers that wait for credits */
	bool asked; /* it knows that more credits are wanted */
	bool lent; /* it has given credits since its last recall */
	bool recalled; /* it wants all that are left, and some are */
};

/* Once its hello has come. */
static inline bool muxq_peer_is_pooled(const struct muxq_endpoint *endpoint)
{
	return !endpoint->peer_credits;
}

static inline struct muxq_receive *muxq_inbox_at(struct muxq_channel *channel,
						 u32 pos)
{
	return &channel->receives[channel->inbox[pos % MUXQ_CREDITS]];
}

static inline u32 muxq_fragment_size(struct muxq_channel *channel,
				     size_t length)
{
	return min3(length, (size_t)channel->endpoint->peer_fragment,
		    (size_t)MUXQ_FRAGMENT);
}

static __always_inline void muxq_gather(u8 *to, const struct kvec *parts,
					u32 length)
{
	u32 done, piece;

	for (done = 0; done < length; done += piece, parts++) {
		piece = min_t(size_t, parts->iov_len, length - done);
		memcpy(to + done, parts->iov_base, piece);
	}
}

static inline struct page *muxq_page_of(const void *address)
{
	return is_vmalloc_addr(address) ? vmalloc_to_page(address) :
					  virt_to_page(address);
}

/* The memory must be physically in one piece. */
static inline int muxq_map(struct muxq_channel *channel, const void *address,
			   u32 length, enum dma_data_direction direction,
			   u64 *dma)
{
	*dma = ib_dma_map_page(channel->device, muxq_page_of(address),
			       offset_in_page(address), length, direction);
	return ib_dma_mapping_error(channel->device, *dma) ? -ENOMEM : 0;
}

/**
 * muxq_outbound_state() - whether the connection takes work requests
 * @channel: the channel
 *
 * Return: 0, -EAGAIN until an event, or why it never will.
 */
static inline int muxq_outbound_state(struct muxq_channel *channel)
{
	if (channel->ended || channel->end_ticket)
		return -EPIPE;
	if (channel->error)
		return channel->error;
	if (!channel->up || channel->stopping ||
	    (channel->unopened && channel->requested))
		return -EAGAIN;
	return 0;
}

/* The last is kept for grants, which a busy engine would otherwise starve. */
static inline int muxq_tickets_left(const struct muxq_channel *channel)
{
	return MUXQ_SENDS - 1 - (int)(channel->posted - channel->completed);
}

/* As muxq_outbound_state(), and -EAGAIN while the send queue is full. */
static inline int muxq_outbound_room(struct muxq_channel *channel)
{
	int err = muxq_outbound_state(channel);

	return !err && muxq_tickets_left(channel) <= 0 ? -EAGAIN : err;
}

/* device.c */
extern struct miscdevice muxq_rdma_device;
/* For thousands of teardowns, which sleep in firmware and would fill a shared one. */
extern struct workqueue_struct *muxq_slow_work;

/* endpoint.c */
struct muxq_endpoint *muxq_endpoint_create(kuid_t payer);
void muxq_endpoint_destroy(struct muxq_endpoint *endpoint);
void muxq_endpoint_shut(struct muxq_endpoint *endpoint, int error);
void muxq_endpoint_wake(struct muxq_endpoint *endpoint);
void muxq_endpoint_fail(struct muxq_endpoint *endpoint, int error);
void muxq_endpoint_heard(struct muxq_endpoint *endpoint);
void muxq_endpoint_confirm(struct muxq_endpoint *endpoint);
int muxq_endpoint_listen(struct muxq_endpoint *endpoint,
			 struct sockaddr_storage *address);
struct muxq_endpoint *muxq_endpoint_accept(struct muxq_endpoint *listener);
int muxq_endpoint_resolve(struct muxq_endpoint *endpoint,
			  struct sockaddr_storage *address);
int muxq_endpoint_connect(struct muxq_endpoint *endpoint);

/* channel.c */
int muxq_channel_create(struct muxq_endpoint *endpoint, struct muxq_conn *conn);
int muxq_channel_open(struct muxq_channel *channel);
void muxq_channel_close(struct muxq_channel *channel);
void muxq_channel_release(struct muxq_channel *channel);
void muxq_channel_destroy(struct muxq_endpoint *endpoint);
void muxq_channel_poll(struct muxq_channel *channel);
void muxq_channel_broken(struct muxq_channel *channel);
int muxq_channel_check(struct muxq_channel *channel, int err);

/* inbound.c */
int muxq_inbound_init(void);
void muxq_inbound_exit(void);
void *muxq_buffer_alloc(gfp_t gfp);
void muxq_buffer_free(void *buffer);
int muxq_receive_map(struct muxq_channel *channel,
		     struct muxq_receive *receive);
void muxq_receive_unmap(struct muxq_channel *channel,
			struct muxq_receive *receive);
int muxq_receive_post(struct muxq_channel *channel,
		      struct muxq_receive *receive);
int muxq_inbound_create(struct muxq_channel *channel);
int muxq_inbound_start(struct muxq_channel *channel);
void muxq_inbound_unmap(struct muxq_channel *channel);
void muxq_inbound_free(struct muxq_channel *channel);
int muxq_inbound_complete(struct muxq_channel *channel, const struct ib_wc *wc);
void muxq_inbound_discard(struct muxq_channel *channel);
int muxq_inbound_copy(struct muxq_channel *channel, const struct kvec *part,
		      bool *dry);

/* outbound.c */
void muxq_outbound_post(struct muxq_channel *channel, struct ib_send_wr *wr,
			struct muxq_send send, bool signal);
void muxq_outbound_retire(struct muxq_channel *channel, u64 ticket);
int muxq_outbound_copy(struct muxq_channel *channel, const struct kvec *parts,
		       u32 length);
int muxq_outbound_lend(struct muxq_channel *channel,
		       struct muxq_transfer *transfer);
void muxq_outbound_bounce(struct muxq_channel *channel, u32 pos, u32 length,
			  bool signal);
bool muxq_outbound_control(struct muxq_channel *channel, u16 type);
void muxq_outbound_tend(struct muxq_channel *channel);
bool muxq_outbound_end(struct muxq_channel *channel);

/* loan.c */
int muxq_loan_create(struct muxq_channel *channel);
void muxq_loan_destroy(struct muxq_channel *channel);
bool muxq_loan_allows(struct muxq_channel *channel, u16 type);
void muxq_loan_note(struct muxq_channel *channel, u16 type,
		    struct muxq_receive *receive);
void muxq_loan_tend(struct muxq_channel *channel);

/* outbox.c */
int muxq_outbox_add(struct muxq_channel *channel, const struct kvec *parts,
		    u32 length);
void muxq_outbox_tend(struct muxq_channel *channel);

/* grant.c */
int muxq_grant_create(struct file *file, struct muxq_region *region,
		      const struct kvec *memory, struct muxq_grant *args);
int muxq_grant_revoke(struct file *file, u32 key);
void muxq_grants_destroy(struct muxq_channel *channel);

/* stream.c */
int muxq_stream_attach(struct muxq_conn *conn, struct file *file);
struct file *muxq_stream_file(struct muxq_conn *conn);
void muxq_stream_connect(struct file *file);
void muxq_stream_tick(struct work_struct *work);
void muxq_stream_attend(struct work_struct *work);
void muxq_stream_follow(struct work_struct *work);

#endif /* _MUXQ_RDMA_H */
