// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sending, reading and writing. Every address that reaches the device is of a
 * part that the engine has checked, since the local DMA key has no bounds. Each
 * work request has a ticket, and a completion stands for all before it.
 */
#include "rdma.h"

/**
 * muxq_outbound_post() - post a work request that there is room for
 * @channel: the channel
 * @wr: the request
 * @send: what to undo when it is over
 * @signal: somebody waits for its completion
 *
 * One that is refused stops the channel, and so fails like one that is lost.
 */
void muxq_outbound_post(struct muxq_channel *channel, struct ib_send_wr *wr,
		       struct muxq_send send, bool signal)
{
	wr->wr_id = ++channel->posted;
	channel->sends[wr->wr_id % MUXQ_SENDS] = send;
	/* siw lends TCP the pages of a send that is not signalled. */
	if (signal || channel->iwarp ||
	    wr->wr_id - channel->signalled >= MUXQ_SENDS / 2) {
		wr->send_flags |= IB_SEND_SIGNALED;
		channel->signalled = wr->wr_id;
	}
	if (ib_post_send(channel->qp, wr, NULL))
		muxq_channel_broken(channel);
}

/**
 * muxq_outbound_retire() - free what work requests held
 * @channel: the channel
 * @ticket: of the last that is over
 */
void muxq_outbound_retire(struct muxq_channel *channel, u64 ticket)
{
	while (channel->completed < ticket) {
		struct muxq_send *send =
			&channel->sends[++channel->completed % MUXQ_SENDS];

		channel->bounce_head += send->bounced;
		if (send->length)
			ib_dma_unmap_page(channel->device, send->dma,
					  send->length, send->direction);
	}
}

/* Each SEND takes with it the credits that are owed. */
static struct muxq_wire_header muxq_next_header(struct muxq_channel *channel,
						u16 type)
{
	struct muxq_wire_header header = { cpu_to_be16(type),
					   cpu_to_be16(channel->owed) };

	channel->granted += channel->owed;
	channel->owed = 0;
	channel->unopened = false;
	if ((type == MUXQ_WIRE_DATA || type == MUXQ_WIRE_RETURN) &&
	    !--channel->credits) {
		channel->recalled = false;
		channel->asked = type == MUXQ_WIRE_DATA;
	}
	return header;
}

static void muxq_post_send(struct muxq_channel *channel, u16 type, u64 dma,
			  u32 length, struct muxq_send send, bool signal)
{
	struct muxq_wire_header *headers = channel->headers_out.data;
	u32 number = (channel->posted + 1) % MUXQ_SENDS;
	u32 lkey = channel->pd->local_dma_lkey;
	struct ib_sge sges[] = {
		{ channel->headers_out.dma + number * MUXQ_HEADER_SIZE,
		  MUXQ_HEADER_SIZE, lkey },
		{ dma, length, lkey },
	};
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.sg_list = sges,
		.num_sge = length ? 2 : 1,
	};

	headers[number] = muxq_next_header(channel, type);
	ib_dma_sync_single_for_device(channel->device, sges[0].addr,
				      MUXQ_HEADER_SIZE, DMA_TO_DEVICE);
	muxq_outbound_post(channel, &wr, send, signal);
}

/* The driver copies it during the call, from an address of the kernel. */
static __always_inline void muxq_post_inline(struct muxq_channel *channel,
					    const struct kvec *parts,
					    u32 length)
{
	struct muxq_wire_header *header = (void *)channel->scratch;
	struct ib_sge sge = { (uintptr_t)header, sizeof(*header) + length,
			      channel->pd->local_dma_lkey };
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_INLINE,
		.sg_list = &sge,
		.num_sge = 1,
	};

	*header = muxq_next_header(channel, MUXQ_WIRE_DATA);
	muxq_gather((u8 *)(header + 1), parts, length);
	muxq_outbound_post(channel, &wr, (struct muxq_send){}, false);
}

/**
 * muxq_outbound_bounce() - send a bounce buffer that there is a credit and room for
 * @channel: the channel
 * @pos: of the buffer, in their ring
 * @length: of its data
 * @signal: somebody waits for its completion
 */
void muxq_outbound_bounce(struct muxq_channel *channel, u32 pos, u32 length,
			 bool signal)
{
	struct muxq_mapped *bounce = &channel->bounces[pos % MUXQ_BOUNCES];
	struct muxq_send send = { .bounced = true };

	ib_dma_sync_single_for_device(channel->device, bounce->dma, length,
				      DMA_TO_DEVICE);
	/* When the buffers run out, half of them are then on their way back. */
	muxq_post_send(channel, MUXQ_WIRE_DATA, bounce->dma, length,
			      send,
			      signal || (pos + 1) % (MUXQ_BOUNCES / 2) == 0);
}

/**
 * muxq_outbound_copy() - the stream's send operation: one fragment
 * @channel: the channel
 * @parts: what to send
 * @length: at most what they hold
 *
 * Return: a count or a negative errno.
 */
int muxq_outbound_copy(struct muxq_channel *channel, const struct kvec *parts,
		       u32 length)
{
	int err = muxq_outbound_room(channel);
	u32 pos = channel->bounce_tail;

	if (err || !length)
		return err;
	if (!channel->credits || channel->outbox)
		return muxq_outbox_add(channel, parts, length);
	if (MUXQ_HEADER_SIZE + length <= channel->max_inline) {
		muxq_post_inline(channel, parts, length);
		return length;
	}
	if (pos - channel->bounce_head == MUXQ_BOUNCES)
		return -EAGAIN;

	channel->bounce_tail++;
	length = muxq_fragment_size(channel, length);
	muxq_gather(channel->bounces[pos % MUXQ_BOUNCES].data, parts, length);
	muxq_outbound_bounce(channel, pos, length, false);
	return length;
}

static void muxq_post_remote(struct muxq_channel *channel,
			    const struct muxq_transfer *transfer,
			    struct muxq_send send, bool signal)
{
	struct ib_sge sge = { send.dma, send.length,
			      channel->pd->local_dma_lkey };
	struct ib_rdma_wr wr = { .wr = { .sg_list = &sge, .num_sge = 1 } };
	struct muxq_place place;

	memcpy(&place, transfer->address.iov_base, sizeof(place));
	wr.wr.opcode = transfer->flags & MUXQ_ORDER_FILLS ? IB_WR_RDMA_READ :
							    IB_WR_RDMA_WRITE;
	wr.remote_addr = place.address + transfer->done;
	wr.rkey = place.key;
	muxq_outbound_post(channel, &wr.wr, send, signal);
}

/**
 * muxq_outbound_lend() - the stream's lend operation: up to a page
 * @channel: the channel
 * @transfer: a send, a read or a write that is not done
 *
 * Return: a count or a negative errno.
 */
int muxq_outbound_lend(struct muxq_channel *channel,
		       struct muxq_transfer *transfer)
{
	const struct kvec *part = &transfer->parts[transfer->next];
	bool remote = transfer->address.iov_len, last;
	int err = muxq_outbound_room(channel);
	struct muxq_send send = {
		.length = min_t(size_t, part->iov_len,
				PAGE_SIZE - offset_in_page(part->iov_base)),
		.direction = transfer->flags & MUXQ_ORDER_FILLS ?
				     DMA_FROM_DEVICE :
				     DMA_TO_DEVICE,
	};

	if (err || (remote && channel->outbox))
		return err ?: -EAGAIN;
	if (!remote && (!channel->credits || channel->outbox))
		return muxq_outbox_add(channel, part, send.length);
	if (!remote)
		send.length = muxq_fragment_size(channel, send.length);
	err = muxq_map(channel, part->iov_base, send.length, send.direction,
		       &send.dma);
	if (muxq_channel_check(channel, err))
		return -EAGAIN;

	transfer->ticket = channel->posted + 1;
	last = transfer->done + send.length == transfer->length;
	if (remote)
		muxq_post_remote(channel, transfer, send, last);
	else
		muxq_post_send(channel, MUXQ_WIRE_DATA, send.dma,
				     send.length, send, last);
	return send.length;
}

/**
 * muxq_outbound_control() - send a header with no data, if there is room
 * @channel: the channel
 * @type: an enum muxq_wire_type
 *
 * Return: whether it was sent.
 */
bool muxq_outbound_control(struct muxq_channel *channel, u16 type)
{
	if (muxq_outbound_room(channel))
		return false;
	muxq_post_send(channel, type, 0, 0, (struct muxq_send){}, false);
	return true;
}

/*
 * An empty write takes no receive and no key, but must be acknowledged. Out of
 * line, so that only a probe pays for clearing the request.
 */
static noinline void muxq_post_probe(struct muxq_channel *channel)
{
	struct ib_rdma_wr probe = { .wr.opcode = IB_WR_RDMA_WRITE };

	if (channel->signalled <= channel->completed &&
	    !muxq_outbound_room(channel))
		muxq_outbound_post(channel, &probe.wr, (struct muxq_send){},
				   true);
}

/**
 * muxq_outbound_tend() - send what is the channel's own business
 * @channel: the channel
 */
void muxq_outbound_tend(struct muxq_channel *channel)
{
	if (channel->unopened)
		muxq_outbound_control(channel, MUXQ_WIRE_OPEN);
	if (channel->outbox || channel->recalled)
		muxq_outbox_tend(channel);
	if (channel->loan)
		muxq_loan_tend(channel);
	else if (2 * channel->owed >= MUXQ_CREDITS)
		muxq_outbound_control(channel, MUXQ_WIRE_CREDITS);
	if (atomic_xchg(&channel->endpoint->tick, 0))
		muxq_post_probe(channel);
}

/**
 * muxq_outbound_end() - the stream's end operation
 * @channel: the channel
 *
 * Return: whether all has reached the peer or never will, and the verbs have gone.
 */
bool muxq_outbound_end(struct muxq_channel *channel)
{
	struct muxq_send nothing = {};

	if (!channel->outbox && !muxq_outbound_room(channel)) {
		muxq_post_send(channel, MUXQ_WIRE_END, 0, 0, nothing, true);
		channel->end_ticket = channel->posted;
	}
	/* On iWARP a completion means only that TCP has it, so await the peer. */
	if (channel->ended || (!channel->iwarp && channel->end_ticket &&
			       channel->completed >= channel->end_ticket))
		muxq_channel_check(channel, -ECANCELED);
	return channel->error;
}
