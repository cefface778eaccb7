// SPDX-License-Identifier: MIT
/* What the library keeps for an attached source. */
#include <stdlib.h>

#include "port.h"

/* Returns a link with a cell for each event of a window, and for one beyond it. */
static struct muxq_link *link_for(struct muxq_slot *slot, uint32_t window)
{
	struct muxq_link *link = slot->link;
	uint32_t cells = 2;

	if (link && link->mask >= window)
		return link;
	while (cells <= window)
		cells *= 2;
	link = calloc(1, sizeof(*link) + cells * sizeof(*link->cells));
	if (!link)
		return NULL;
	link->older = slot->link;
	link->mask = cells - 1;
	while (cells--)
		link->cells[cells] = CELL_FREE;
	/* Pairs with muxq_link_of(). */
	store_release(&slot->link, link);
	return link;
}

/* For a new source, before the engine knows of it. @opts have their defaults. */
int muxq_link_init(struct muxq *q, muxq_source source, uint64_t token,
		   const struct muxq_attach_opts *opts)
{
	bool datagram = opts->framing == MUXQ_FRAMING_DATAGRAM;
	bool in_order = opts->sharing == MUXQ_IN_ORDER;
	struct muxq_link *link =
		link_for(&q->slots[muxq_index(source)], opts->window);

	if (!link)
		return -ENOMEM;
	link->token = token;
	link->source = source;
	store_relaxed(&link->max_unsent, opts->max_unsent);
	store_relaxed(&link->removed, false);
	store_relaxed(&link->datagram, datagram);
	store_relaxed(&link->plain, !datagram && !in_order && !q->concurrency);
	store_relaxed(&link->shared, opts->window > 1);
	store_relaxed(&link->resumed, !FLAG_BITS(opts->flags & MUXQ_PAUSED));
	link->sequencer = in_order ? muxq_sequencer_create(opts->window) : NULL;
	return in_order && !link->sequencer ? -ENOMEM : 0;
}

/* Undoes muxq_add_attached(), and muxq_link_init() even if that failed. */
void muxq_link_end(struct muxq *q, muxq_source source)
{
	struct muxq_link *link = muxq_link_of(q, source);

	if (link) {
		muxq_sequencer_free(link->sequencer);
		link->sequencer = NULL;
	}
	muxq_remove_source(q, source);
}

bool muxq_link_has_claim(const struct muxq_link *link, uint64_t thread)
{
	for (uint32_t i = 0; i <= link->mask; i++) {
		uint64_t claim = load_relaxed(&link->cells[i]);

		if (claim % CLAIM_STEP == thread)
			return true;
	}
	return false;
}

void muxq_links_free(struct muxq *q)
{
	for (uint32_t i = 0; i < q->nr_slots; i++) {
		struct muxq_link *link, *older;

		for (link = q->slots[i].link; link; link = older) {
			older = link->older;
			muxq_sequencer_free(link->sequencer);
			free(link);
		}
	}
}
