// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "file.h"
#include "link.h"
#include "sequencer.h"
#include "source.h"
#include "thread.h"

/* Returns a link with a cell for each event of a window, and for two beyond it. */
static struct muxq_link *link_for(struct muxq_handle *handle, uint32_t window)
{
	struct muxq_link *link = handle->link;
	uint32_t cells = 4;

	if (link && link->mask > window)
		return link;
	while (cells <= window + 1)
		cells *= 2;
	link = calloc(1, sizeof(*link) + cells * (sizeof(*link->cells) +
						  sizeof(*link->spent)));
	if (!link)
		return NULL;
	link->older = handle->link;
	link->mask = cells - 1;
	link->spent = (bool *)&link->cells[cells];
	while (cells--)
		link->cells[cells] = CELL_FREE;
	/* Pairs with muxq_link_of(). */
	store_release(&handle->link, link);
	return link;
}

/* Makes a source and its link. The engine has yet to hear of them. */
int muxq_link_begin(struct muxq *q, const struct muxq_plan *plan,
		    uint64_t token, muxq_source *source)
{
	const struct muxq_attach_opts *opts = &plan->opts;
	bool datagram = opts->framing == MUXQ_FRAMING_DATAGRAM;
	bool in_order = opts->sharing == MUXQ_IN_ORDER;
	struct muxq_link *link;
	/* Only a handle: the engine watches the socket, and its reports are the events. */
	int err = muxq_add_source(q, MUXQ_NO_FD, WORD_ATTACHED, token, NULL,
				  source);

	if (err)
		return err;
	link = link_for(&q->handles[muxq_index(*source)], opts->window);
	if (link && in_order)
		link->sequencer =
			muxq_sequencer_create(opts->window, opts->max_unsent);
	if (!link || (in_order && !link->sequencer)) {
		muxq_remove_source(q, *source);
		return -ENOMEM;
	}
	link->token = token;
	store_release(&link->source, *source);
	store_relaxed(&link->connecting, opts->tls ? *source : 0);
	store_relaxed(&link->fd,
		      plan->type == SOCK_STREAM ? plan->args.fd : -1);
	store_relaxed(&link->max_unsent, opts->max_unsent);
	store_relaxed(&link->removed, false);
	store_relaxed(&link->pumped, false);
	store_relaxed(&link->datagram, datagram);
	store_relaxed(&link->fast_reply,
		      !datagram && !in_order && !q->concurrency);
	store_relaxed(&link->shared, opts->window > 1);
	store_relaxed(&link->paused, plan->args.flags & MUXQ_ATTACH_PAUSED);
	store_relaxed(&link->resumed, !(plan->args.flags & (MUXQ_ATTACH_PAUSED |
							    MUXQ_ATTACH_HELD)));
	return 0;
}

/* Makes the MUXQ_CONNECTED of a source that was attached with MUXQ_ATTACH_HELD. */
void muxq_link_greet(struct muxq_link *link, struct muxq_event *event,
		     uint64_t token, int fd)
{
	*event = (struct muxq_event){ token, link->source, MUXQ_CONNECTED,
				      .value = fd, .claim = muxq_self.claim };
	muxq_link_claim(link, event, 0);
}

/* Ends a source, and makes its MUXQ_CLOSED. */
void muxq_link_close(struct muxq *q, struct muxq_link *link,
		     struct muxq_event *event, int error)
{
	*event = (struct muxq_event){ load_relaxed(&link->token), link->source,
				      MUXQ_CLOSED, .error = error };
	muxq_link_end(q, event->source);
}

static void link_clear(struct muxq_link *link)
{
	muxq_sequencer_free(link->sequencer);
	link->sequencer = NULL;
	if (link->layer)
		link->put_layer(link->layer);
	link->layer = NULL;
	store_relaxed(&link->listener, 0);
}

/* Undoes muxq_link_begin(). */
void muxq_link_end(struct muxq *q, muxq_source source)
{
	struct muxq_link *link = muxq_link_of(q, source);
	muxq_source listener = link->listener;

	pthread_mutex_lock(&q->lock);
	muxq_files_free(link);
	pthread_mutex_unlock(&q->lock);
	link_clear(link);
	muxq_remove_source(q, source);
	if (listener)
		muxq_hidden_control(q, listener, MUXQ_OP_NOTHING);
}

int muxq_set_token(struct muxq *q, muxq_source source, uint64_t token)
{
	struct muxq_link *link;
	int err = muxq_check(q);

	if (err)
		return err;
	pthread_mutex_lock(&q->lock);
	err = muxq_check_attached(q, source);
	link = err ? NULL : muxq_link_of(q, source);
	if (link) {
		q->handles[muxq_index(source)].token = token;
		store_relaxed(&link->token, token);
	}
	pthread_mutex_unlock(&q->lock);
	return err;
}

/* For a queue that is closing, before its tokens are given back. */
void muxq_links_free(struct muxq *q)
{
	for (uint32_t i = 0; i < q->nr_handles; i++) {
		struct muxq_link *link = q->handles[i].link, *older;

		/* The application never heard of it. */
		if (link && link->listener && link->connecting) {
			close(link->fd);
			q->handles[i].known = false;
		}
		for (; link; link = older) {
			older = link->older;
			muxq_files_free(link);
			link_clear(link);
			free(link);
		}
	}
}
