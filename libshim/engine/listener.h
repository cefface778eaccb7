/* SPDX-License-Identifier: MIT */
/*
 * An attached listener. Whoever claims it accepts one connection, in user space so that
 * security modules see that, attaches it, and gets its MUXQ_CONNECTED.
 */
#ifndef MUXQ_ENGINE_LISTENER_H
#define MUXQ_ENGINE_LISTENER_H

#include "port.h"

int muxq_listen(struct muxq *q, const struct muxq_plan *plan, uint64_t token,
		muxq_source *source);

#endif /* MUXQ_ENGINE_LISTENER_H */
