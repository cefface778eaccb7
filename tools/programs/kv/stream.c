// SPDX-License-Identifier: MIT
#include <endian.h>
#include <errno.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stream.h"

#define HEADER sizeof(uint32_t)
#define ALL_BUFFERS (2 * STREAM_BUFFERS)

static char *buffer_at(struct stream *s, uintptr_t index)
{
	return s->buffers + index * STREAM_MESSAGE;
}

static void post_receive(struct stream *s, uintptr_t index)
{
	if (rdma_post_recv(s->id, (void *)index, buffer_at(s, index),
			   STREAM_MESSAGE, s->mr))
		s->broken = true;
}

bool stream_create(struct stream *s, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { STREAM_BUFFERS, STREAM_BUFFERS, 1, 1, 0 },
		.sq_sig_all = 1,
	};
	unsigned int index;

	*s = (struct stream){ .id = id, .credits = STREAM_WINDOW };
	s->channel = ibv_create_comp_channel(id->verbs);
	if (s->channel)
		s->cq = ibv_create_cq(id->verbs, ALL_BUFFERS, NULL, s->channel,
				      0);
	attr.send_cq = s->cq;
	attr.recv_cq = s->cq;
	if (!s->cq || rdma_create_qp(id, NULL, &attr))
		return false;

	s->buffers = calloc(ALL_BUFFERS, STREAM_MESSAGE);
	if (s->buffers)
		s->mr = rdma_reg_msgs(id, s->buffers,
				      ALL_BUFFERS * STREAM_MESSAGE);
	if (!s->mr)
		return false;
	for (index = 0; index < STREAM_BUFFERS; index++)
		post_receive(s, index);
	return !s->broken;
}

void stream_destroy(struct stream *s)
{
	if (s->id->qp)
		rdma_destroy_qp(s->id);
	if (s->mr)
		ibv_dereg_mr(s->mr);
	if (s->cq)
		ibv_destroy_cq(s->cq);
	if (s->channel)
		ibv_destroy_comp_channel(s->channel);
	free(s->buffers);
}

/* Returns the next message to fill, or NULL if all are being sent. */
static char *free_message(struct stream *s)
{
	if (s->broken || s->sends_posted - s->sends_done == STREAM_BUFFERS)
		return NULL;
	return buffer_at(s, STREAM_BUFFERS + s->sends_posted % STREAM_BUFFERS);
}

static void send_message(struct stream *s, char *message, size_t length)
{
	uint32_t credits = htobe32(s->credits_owed);

	memcpy(message, &credits, HEADER);
	s->credits_owed = 0;
	s->sends_posted++;
	if (rdma_post_send(s->id, NULL, message, length, s->mr, 0))
		s->broken = true;
}

static void return_credits(struct stream *s)
{
	char *message = free_message(s);

	if (message && s->credits_owed >= STREAM_WINDOW / 2)
		send_message(s, message, HEADER);
}

/* Returns false if the peer broke the rules. */
static bool received(struct stream *s, unsigned int index, unsigned int length)
{
	unsigned int at = s->inbox_tail % STREAM_WINDOW;
	uint32_t credits;

	memcpy(&credits, buffer_at(s, index), HEADER);
	credits = be32toh(credits);
	if (length < HEADER || credits > STREAM_WINDOW - s->credits)
		return false;
	s->credits += credits;

	if (length == HEADER) {
		post_receive(s, index);
		return true;
	}
	if (s->inbox_tail - s->inbox_head == STREAM_WINDOW)
		return false;
	s->inbox[at].index = index;
	s->inbox[at].offset = HEADER;
	s->inbox[at].length = length;
	s->inbox_tail++;
	return true;
}

void stream_complete(struct stream *s, const struct ibv_wc *wc)
{
	if (wc->status != IBV_WC_SUCCESS) {
		s->broken = true;
	} else if (wc->opcode == IBV_WC_SEND) {
		s->sends_done++;
		return_credits(s);
	} else if (!received(s, wc->wr_id, wc->byte_len)) {
		s->broken = true;
	}
}

static ssize_t result(const struct stream *s, size_t count)
{
	if (count)
		return count;
	return s->broken ? -ECONNRESET : -EAGAIN;
}

ssize_t stream_read(void *stream, void *data, size_t length)
{
	struct stream *s = stream;
	size_t done = 0;

	while (done < length && s->inbox_head != s->inbox_tail) {
		typeof(*s->inbox) *in =
			&s->inbox[s->inbox_head % STREAM_WINDOW];
		size_t part = MIN(length - done, in->length - in->offset);

		memcpy((char *)data + done,
		       buffer_at(s, in->index) + in->offset, part);
		done += part;
		in->offset += part;
		if (in->offset == in->length) {
			post_receive(s, in->index);
			s->inbox_head++;
			s->credits_owed++;
		}
	}
	return_credits(s);
	return result(s, done);
}

/* Sends one message. */
ssize_t stream_write(void *stream, const struct iovec *iov, int count)
{
	struct stream *s = stream;
	char *message = free_message(s);
	size_t length = HEADER;

	if (!message || !s->credits)
		return result(s, 0);
	for (; count; count--, iov++) {
		size_t part = MIN(iov->iov_len, STREAM_MESSAGE - length);

		memcpy(message + length, iov->iov_base, part);
		length += part;
	}
	s->credits--;
	send_message(s, message, length);
	return length - HEADER;
}
