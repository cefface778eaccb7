// SPDX-License-Identifier: MIT
/* Connection manager channels as sources. */
#include <muxq_verbs.h>
#include <string.h>

#include "../util.h"

int muxq_cm_add(struct muxq *q, struct rdma_event_channel *channel,
		uint64_t token, muxq_source *source)
{
	if (!q || !channel)
		return -EINVAL;
	return muxq_set_nonblocking(channel->fd) ?:
		       muxq_add(q, channel->fd, POLLIN | MUXQ_LEVEL, token,
				source);
}

/* rdma_destroy_id() waits for acknowledgements, so none is left outstanding. */
int muxq_cm_poll(struct rdma_event_channel *channel, struct muxq_cm_event *copy)
{
	struct rdma_conn_param *param;
	struct rdma_cm_event *event;
	int cancel, err;

	if (!channel || !copy)
		return -EINVAL;

	cancel = muxq_cancel_disable();
	err = muxq_result(rdma_get_cm_event(channel, &event));
	if (!err) {
		copy->event = *event;
		/* Datagram events keep these two fields in the same place. */
		param = &copy->event.param.conn;
		if (param->private_data)
			param->private_data = memcpy(copy->private_data,
						     param->private_data,
						     param->private_data_len);
		rdma_ack_cm_event(event);
	}
	muxq_cancel_restore(cancel);

	if (err)
		return err == -EAGAIN ? 0 : err;
	return 1;
}
