// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sending, reading and writing. Every address that reaches the device is of a
 * part that the engine has checked, since the local DMA key has no bounds. Each
 * work request has a ticket, or one for each piece of memory that is mapped for
 * it, and a completion stands for all before it.
 *
 * The credits of a peer in a gang may come only while this side's process is stopped.
 * So data that has none waits in the outbox, which is the last of the bounce buffers
 * that are in use. From there the progress work can send it.
 */
#include "completion.h"
#include "outbound.h"

/* With its header, this is one packet at the largest MTU, and not two. */
#define MUXQ_OUTBOX_FRAGMENT (MUXQ_FRAGMENT - MUXQ_HEADER_SIZE)

/* As muxq_outbound_state(), and -EAGAIN while the send queue is full. */
static inline int muxq_outbound_room(struct muxq_channel *channel)
{
	int err = muxq_outbound_state(channel);

	return !err && muxq_tickets_left(channel) <= 0 ? -EAGAIN : err;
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

static struct muxq_mapped *muxq_bounce_at(struct muxq_channel *channel, u32 pos)
{
	return &channel->bounces[pos % MUXQ_BOUNCES];
}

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

/* Sends the bounce buffer at @pos, for which there is a credit and room. */
static void muxq_post_bounce(struct muxq_channel *channel, u32 pos, u32 length,
			     bool signal)
{
	struct muxq_mapped *bounce = muxq_bounce_at(channel, pos);
	struct muxq_send send = { .bounced = true };

	ib_dma_sync_single_for_device(channel->device, bounce->dma, length,
				      DMA_TO_DEVICE);
	/* When the buffers run out, half of them are then on their way back. */
	muxq_post_send(channel, MUXQ_WIRE_DATA, bounce->dma, length, send,
		       signal || (pos + 1) % (MUXQ_BOUNCES / 2) == 0);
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

/**
 * muxq_outbox_flush() - send what waits, answer a recall, and ask for credits
 * @channel: the channel
 */
void muxq_outbox_flush(struct muxq_channel *channel)
{
	while (channel->outbox && channel->credits &&
	       !muxq_outbound_room(channel)) {
		u32 pos = channel->bounce_tail - channel->outbox--;

		/* A write or the end may wait for the last, and needs a turn after it. */
		muxq_post_bounce(channel, pos,
				 muxq_bounce_at(channel, pos)->filled,
				 !channel->outbox);
	}
	while (channel->recalled && !muxq_outbound_room(channel))
		muxq_outbound_control(channel, MUXQ_WIRE_RETURN);
	if (channel->outbox && !channel->credits && !channel->asked)
		channel->asked = muxq_outbound_control(channel, MUXQ_WIRE_ASK);
}

/*
 * For a channel that has no credit, or has data waiting already: keeps up to a fragment
 * of @length, which is not 0. Returns a count or -EAGAIN.
 */
static int muxq_outbox_add(struct muxq_channel *channel,
			   const struct kvec *parts, u32 length)
{
	struct muxq_mapped *bounce =
		muxq_bounce_at(channel, channel->bounce_tail - 1);
	u32 most = muxq_fragment_size(channel, MUXQ_OUTBOX_FRAGMENT);

	if (!muxq_peer_in_gang(channel->endpoint))
		return -EAGAIN;
	/* Fragments are filled up, since each takes a whole credit. */
	if (!channel->outbox || bounce->filled == most) {
		if (channel->bounce_tail - channel->bounce_head == MUXQ_BOUNCES)
			return -EAGAIN;
		bounce = muxq_bounce_at(channel, channel->bounce_tail++);
		bounce->filled = 0;
		channel->outbox++;
	}
	length = min(length, most - bounce->filled);
	muxq_gather(bounce->data + bounce->filled, parts, length);
	bounce->filled += length;
	muxq_outbox_flush(channel);
	return length;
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
	muxq_gather(muxq_bounce_at(channel, pos)->data, parts, length);
	muxq_post_bounce(channel, pos, length, false);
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
 * muxq_outbound_probe() - find out whether the peer is there, if nothing else will
 * @channel: the channel
 *
 * An empty write takes no receive and no key, but must be acknowledged.
 */
void muxq_outbound_probe(struct muxq_channel *channel)
{
	struct ib_rdma_wr probe = { .wr.opcode = IB_WR_RDMA_WRITE };

	if (channel->signalled <= channel->completed &&
	    !muxq_outbound_room(channel))
		muxq_outbound_post(channel, &probe.wr, (struct muxq_send){},
				   true);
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
