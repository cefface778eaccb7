// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sending, reading and writing. Every address that reaches the device is of a
 * part that the engine has checked, since the local DMA key has no bounds. Each
 * work request has a ticket, or one for each piece of memory that is mapped for
 * it, and a completion stands for all before it.
 */
#include "rdma.h"

static void muxq_take_ticket(struct muxq_channel *channel,
			     struct muxq_send send)
{
	channel->sends[++channel->posted % MUXQ_SENDS] = send;
}

/* Makes a request the owner of the last ticket. */
static __always_inline void muxq_stamp(struct muxq_channel *channel,
				       struct ib_send_wr *wr, bool signal)
{
	wr->wr_id = channel->posted;
	/* siw lends TCP the pages of a send that is not signalled. */
	if (signal || channel->iwarp ||
	    wr->wr_id - channel->signalled >= MUXQ_SENDS / 2) {
		wr->send_flags |= IB_SEND_SIGNALED;
		channel->signalled = wr->wr_id;
	}
	/*
	 * An adapter starts a request while earlier reads are under way. They could
	 * then see a later write, or what the peer does on a later message.
	 */
	if (wr->opcode == IB_WR_RDMA_READ)
		channel->read_ticket = wr->wr_id;
	else if (channel->read_ticket > channel->completed)
		wr->send_flags |= IB_SEND_FENCE;
}

/* What is refused stops the channel, and so fails like what is lost. */
static void muxq_post(struct muxq_channel *channel, struct ib_send_wr *first)
{
	if (ib_post_send(channel->qp, first, NULL))
		muxq_channel_broken(channel);
}

/**
 * muxq_outbound_post() - post a work request that there is room for
 * @channel: the channel
 * @wr: the request
 * @send: what to undo when it is over
 * @signal: somebody waits for its completion
 */
void muxq_outbound_post(struct muxq_channel *channel, struct ib_send_wr *wr,
			struct muxq_send send, bool signal)
{
	muxq_take_ticket(channel, send);
	muxq_stamp(channel, wr, signal);
	muxq_post(channel, wr);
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

/* Makes a SEND for the last ticket. */
static void muxq_fragment_fill(struct muxq_channel *channel,
			       struct muxq_fragment *fragment, u16 type,
			       u64 dma, u32 length)
{
	struct muxq_wire_header *headers = channel->headers_out.data;
	u32 number = channel->posted % MUXQ_SENDS;
	u64 header = channel->headers_out.dma + number * MUXQ_HEADER_SIZE;
	u32 lkey = channel->pd->local_dma_lkey;

	headers[number] = muxq_next_header(channel, type);
	ib_dma_sync_single_for_device(channel->device, header, MUXQ_HEADER_SIZE,
				      DMA_TO_DEVICE);
	fragment->sges[0] = (struct ib_sge){ header, MUXQ_HEADER_SIZE, lkey };
	fragment->sges[1] = (struct ib_sge){ dma, length, lkey };
	fragment->wr = (struct ib_send_wr){
		.opcode = IB_WR_SEND,
		.sg_list = fragment->sges,
		.num_sge = length ? 2 : 1,
	};
}

static void muxq_post_send(struct muxq_channel *channel, u16 type, u64 dma,
			   u32 length, struct muxq_send send, bool signal)
{
	struct muxq_fragment *fragment = channel->fragments;

	muxq_take_ticket(channel, send);
	muxq_fragment_fill(channel, fragment, type, dma, length);
	muxq_stamp(channel, &fragment->wr, signal);
	muxq_post(channel, &fragment->wr);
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
	muxq_post_send(channel, MUXQ_WIRE_DATA, bounce->dma, length, send,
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

/* How much of the memory, from its start, is physically in one piece. */
static u32 muxq_piece_length(const void *at, u32 most)
{
	unsigned long pfn = page_to_pfn(muxq_page_of(at));
	u32 length = PAGE_SIZE - offset_in_page(at);

	while (length < most && page_to_pfn(muxq_page_of(at + length)) == ++pfn)
		length += PAGE_SIZE;
	return min(length, most);
}

/* Maps a piece and takes a ticket for it, or stops the channel and returns NULL. */
static struct muxq_send *muxq_lend_piece(struct muxq_channel *channel,
					 const void *at, u32 most,
					 enum dma_data_direction direction)
{
	struct muxq_send send = { .length = muxq_piece_length(at, most),
				  .direction = direction };

	if (muxq_channel_check(channel, muxq_map(channel, at, send.length,
						 direction, &send.dma)))
		return NULL;
	muxq_take_ticket(channel, send);
	return &channel->sends[channel->posted % MUXQ_SENDS];
}

/* Posts one read or write of several pieces, and returns its length. */
static u32 muxq_lend_remote(struct muxq_channel *channel,
			    const struct muxq_transfer *transfer,
			    const struct kvec *part)
{
	bool read = transfer->flags & MUXQ_ORDER_FILLS;
	struct ib_sge sges[MUXQ_BATCH];
	struct ib_rdma_wr wr = {
		.wr.opcode = read ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE,
		.wr.sg_list = sges,
	};
	struct muxq_place place;
	u32 done = 0, count = 0;

	while (done < part->iov_len && count < channel->max_pieces &&
	       muxq_tickets_left(channel) > 0) {
		struct muxq_send *piece = muxq_lend_piece(
			channel, part->iov_base + done,
			min_t(size_t, part->iov_len - done, MUXQ_PIECE_MAX),
			read ? DMA_FROM_DEVICE : DMA_TO_DEVICE);

		if (!piece)
			return done;
		sges[count++] = (struct ib_sge){ piece->dma, piece->length,
						 channel->pd->local_dma_lkey };
		done += piece->length;
	}
	memcpy(&place, transfer->address.iov_base, sizeof(place));
	wr.remote_addr = place.address + transfer->done;
	wr.rkey = place.key;
	wr.wr.num_sge = count;
	muxq_stamp(channel, &wr.wr, transfer->done + done == transfer->length);
	muxq_post(channel, &wr.wr);
	return done;
}

/* Posts several fragments with one doorbell, and returns their length. */
static u32 muxq_lend_fragments(struct muxq_channel *channel,
			       const struct muxq_transfer *transfer,
			       const struct kvec *part)
{
	u32 done = 0, count = 0;

	while (done < part->iov_len && count < MUXQ_BATCH && channel->credits &&
	       muxq_tickets_left(channel) > 0) {
		struct muxq_fragment *fragment = &channel->fragments[count];
		struct muxq_send *piece = muxq_lend_piece(
			channel, part->iov_base + done,
			muxq_fragment_size(channel, part->iov_len - done),
			DMA_TO_DEVICE);

		if (!piece)
			return done;
		done += piece->length;
		muxq_fragment_fill(channel, fragment, MUXQ_WIRE_DATA,
				   piece->dma, piece->length);
		muxq_stamp(channel, &fragment->wr,
			   transfer->done + done == transfer->length);
		if (count++)
			fragment[-1].wr.next = &fragment->wr;
	}
	muxq_post(channel, &channel->fragments[0].wr);
	return done;
}

/**
 * muxq_outbound_lend() - the stream's lend operation: some of one part
 * @channel: the channel
 * @transfer: a send, a read or a write that is not done
 *
 * Return: a count or a negative errno.
 */
int muxq_outbound_lend(struct muxq_channel *channel,
		       struct muxq_transfer *transfer)
{
	const struct kvec *part = &transfer->parts[transfer->next];
	bool remote = transfer->address.iov_len;
	int err = muxq_outbound_room(channel);
	u32 length;

	if (err || (remote && channel->outbox))
		return err ?: -EAGAIN;
	if (remote)
		length = muxq_lend_remote(channel, transfer, part);
	else if (channel->credits && !channel->outbox)
		length = muxq_lend_fragments(channel, transfer, part);
	else
		return muxq_outbox_add(channel, part, part->iov_len);
	if (!length)
		return -EAGAIN;
	transfer->ticket = channel->posted;
	return length;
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
