/* SPDX-License-Identifier: MIT */
/*
 * TLS under an attached source. Workers run the handshake within their waits, as a hidden
 * source. If the kernel has then taken over both directions, the engine gets the
 * connection itself. Otherwise it gets one end of a unix socket, and workers pump between
 * that and the session. So framing, deadlines, files and pacing work as on any stream,
 * and no cipher runs under an engine's lock.
 *
 * When the engine has closed that socket, the pump delivers what is left. Then the engine
 * gets the connection after all, only to linger on it and report the real MUXQ_CLOSED.
 */
#ifndef MUXQ_ENGINE_LAYER_H
#define MUXQ_ENGINE_LAYER_H

#include "port.h"

int muxq_layer_begin(struct muxq *q, struct muxq_link *link,
		     const struct muxq_plan *plan, uint64_t token);
void muxq_layer_greeted(struct muxq_link *link);
int muxq_layer_error(struct muxq_layer *layer, int error);
bool muxq_layer_closed(struct muxq_layer *layer, int *error);

#endif /* MUXQ_ENGINE_LAYER_H */
