/* SPDX-License-Identifier: MIT */
/* What the library keeps for an attached source. */
#ifndef MUXQ_ENGINE_LINK_H
#define MUXQ_ENGINE_LINK_H

#include "port.h"

int muxq_link_begin(struct muxq *q, const struct muxq_plan *plan,
		    uint64_t token, muxq_source *source);
void muxq_link_greet(struct muxq_link *link, struct muxq_event *event,
		     uint64_t token, int fd);
void muxq_link_close(struct muxq *q, struct muxq_link *link,
		     struct muxq_event *event, int error);
void muxq_link_end(struct muxq *q, muxq_source source);
void muxq_links_free(struct muxq *q);

#endif /* MUXQ_ENGINE_LINK_H */
