/* SPDX-License-Identifier: MIT */
/*
 * MUXQ_IN_ORDER. A reply that is early waits here, and whoever finishes the
 * oldest message writes the instructions of those that follow it. A message stays
 * in the source's window meanwhile, so a window of places is enough.
 *
 * While the oldest is answered in parts, the others wait on the peer. So they keep
 * copies then, and give their messages back to the pool.
 */
#ifndef MUXQ_ENGINE_SEQUENCER_H
#define MUXQ_ENGINE_SEQUENCER_H

#include "port.h"

struct muxq_sequencer *muxq_sequencer_create(uint32_t window,
					     uint32_t max_unsent);
void muxq_sequencer_free(struct muxq_sequencer *sequencer);
int muxq_sequence(struct muxq_port *port, struct muxq_sequencer *sequencer,
		  const struct muxq_event *event, uint64_t *cell,
		  const struct muxq_draft *draft);

#endif /* MUXQ_ENGINE_SEQUENCER_H */
