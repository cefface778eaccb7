/* SPDX-License-Identifier: MIT */
/* Sends and finishes become instructions. What can be refused at once, is. */
#ifndef MUXQ_ENGINE_INSTRUCT_H
#define MUXQ_ENGINE_INSTRUCT_H

#include "port.h"

void muxq_finish_unseen(struct muxq_port *port, struct muxq_link *link,
			const struct muxq_event *event);
int muxq_engine_finish(struct muxq *q, const struct muxq_event *event,
		       unsigned int flags);
bool muxq_engine_is_unfinished(struct muxq *q, const struct muxq_event *event);

#endif /* MUXQ_ENGINE_INSTRUCT_H */
