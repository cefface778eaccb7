// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "pump.h"

#define RECORD_SIZE 16384
#define RECORDS_PER_CALL 16

static int get(struct muxq_pump *pump, struct muxq_flow *flow, char *data)
{
	if (flow == &pump->in)
		return pump->ops->read(pump->session, data, RECORD_SIZE);
	return muxq_result(recv(pump->inner, data, RECORD_SIZE, 0));
}

static int put(struct muxq_pump *pump, struct muxq_flow *flow, char *data,
	       int length)
{
	int ret;

	if (flow == &pump->out)
		return pump->ops->write(pump->session, data, length);
	ret = muxq_result(send(pump->inner, data, length, MSG_NOSIGNAL));
	/* The source has closed, but the peer may not read before it has written all. */
	return ret == -EPIPE ? length : ret;
}

/* Returns 1 if there may be more, 0 at the end, or a negative errno. */
static int relay(struct muxq_pump *pump, struct muxq_flow *flow)
{
	char record[RECORD_SIZE];

	for (int i = 0; i < RECORDS_PER_CALL; i++) {
		char *data = flow->rest ?: record;
		int have = flow->rest ? flow->length : get(pump, flow, record);
		int ret = have > 0 ? put(pump, flow, data, have) : have;
		int done = ret > 0 ? ret : 0;

		if (have <= 0 || (ret < 0 && ret != -EAGAIN))
			return ret;
		flow->moved += done;
		flow->length = have - done;
		if (!flow->length) {
			free(flow->rest);
			flow->rest = NULL;
			continue;
		}
		flow->rest = flow->rest ?: malloc(flow->length);
		if (!flow->rest)
			return -ENOMEM;
		memmove(flow->rest, data + done, flow->length);
		if (ret < 0)
			return ret;
	}
	return 1;
}

int muxq_pump_in(struct muxq_pump *pump)
{
	int ret = pump->in.ended ? -EAGAIN : relay(pump, &pump->in);

	pump->in.ended |= !ret || ret == -ENODATA;
	return ret == -EAGAIN ? 0 : ret;
}

int muxq_pump_out(struct muxq_pump *pump)
{
	struct muxq_flow *out = &pump->out;
	int ret = out->read_all ? 0 : relay(pump, out);

	if (!ret && !out->ended) {
		out->read_all = true;
		ret = pump->ops->shutdown(pump->session);
		out->ended = !ret;
		if (out->ended)
			shutdown(pump->wire, SHUT_WR);
	}
	return ret == -EAGAIN ? 0 : ret;
}
