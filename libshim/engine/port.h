/* SPDX-License-Identifier: MIT */
/*
 * A queue's port to its engines. Both backends run the same logic behind the
 * same rings, so all that writes instructions or reads reports is common code.
 */
#ifndef MUXQ_PORT_H
#define MUXQ_PORT_H

#include <muxq_engine.h>
#include <muxq_engine_abi.h>

#include "word.h"

/* The cookie of an instruction that has nothing to do if its source has gone. */
#define COOKIE_QUIET UINT64_MAX

/* What a link's cell holds when that is no claim. */
#define CELL_FREE 1
#define CELL_FINISHING 2

/*
 * An attached source, until its MUXQ_CLOSED is claimed. The memory stays with its
 * index until the queue closes, so a call with a stale event or handle can read it.
 */
struct muxq_link {
	uint64_t token;
	muxq_source source;
	struct muxq_sequencer *sequencer; /* with MUXQ_IN_ORDER */
	struct muxq_link *older; /* of its index, which had too few cells */
	struct muxq_layer *layer; /* with TLS that the library has set up */
	void (*put_layer)(struct muxq_layer *layer);
	muxq_source drain; /* that has to wait until its pump runs */
	muxq_source wire; /* the source that has that layer claimed */
	muxq_source connecting; /* @source during the handshake, or ABORTED */
	muxq_source listener; /* that accepted it, or 0 */
	LIST_HEAD(, muxq_file_send) files; /* under the queue's lock */
	int fd; /* the engine's stream socket, or -1 */
	uint32_t max_unsent;
	bool removed;
	bool pumped; /* @fd is not the connection itself */
	bool nonblocking; /* @fd is known to be */
	bool datagram;
	bool fast_reply; /* a reply needs no address, no order and no permit */
	bool shared; /* its window is more than 1 */
	bool paused; /* it was attached so */
	bool resumed; /* messages may have been cut */
	/* The claim of each event that the application has, and has not finished. */
	uint32_t mask;
	bool *spent; /* for each cell: a partial reply has given up the event's data */
	uint64_t cells[];
};

#define ABORTED 1

/* Options that have been checked and have their defaults, and what the engine is told. */
struct muxq_plan {
	struct muxq_attach_opts opts;
	struct muxq_attach args;
	int type; /* of the socket, or 0 if it is none */
};

struct muxq_port_ops {
	/* Sets the port's base and state, and completes @setup. */
	int (*open)(struct muxq_port *port, struct muxq_engine_setup *setup,
		    uint32_t threads);
	void (*close)(struct muxq_port *port);
	/* Gives the engine a turn in the caller. */
	int (*flush)(struct muxq_port *port, uint32_t engine);
	/* On epoll only: the sockets have events. With @all, each is served by the end. */
	void (*serve)(struct muxq_port *port, bool all);
	int (*attach)(struct muxq_port *port, const struct muxq_attach *args);
	/* Returns the number of the region. */
	int (*add_region)(struct muxq_port *port, void *memory, size_t length);
	void (*remove_region)(struct muxq_port *port, uint32_t number);
};

struct muxq_span {
	char *start;
	size_t length;
	uint32_t number;
};

struct muxq_port {
	const struct muxq_port_ops *ops;
	struct muxq *q;
	void *state; /* the backend's */
	char *base; /* of the instruction rings and the pool */
	uint32_t map_size, pool_offset;
	uint32_t nr_engines;
	uint32_t buffers, buffer_size;
	uint32_t lazy; /* MUXQ_MORE, if a wait runs what is left in the rings */

	/* For each region: its registration, and replies that are early. */
	uint32_t holds[MUXQ_REGIONS_MAX + 1];

	pthread_rwlock_t lock; /* protects the rest */
	uint32_t nr_spans;
	struct muxq_span spans[MUXQ_REGIONS_MAX];
};

/* An instruction that is not in its ring yet. */
struct muxq_draft {
	muxq_source source;
	uint64_t cookie, operand;
	uint32_t data;
	uint32_t uncopied; /* bytes of parts in MUXQ_REGION_PROCESS */
	bool forwards; /* it names another message than the one that it finishes */
	uint8_t op, flags, nr_parts;
	struct muxq_part *parts;
};

static inline int muxq_port_of(struct muxq *q, struct muxq_port **port)
{
	int err = muxq_check(q);

	if (unlikely(err))
		return err;
	*port = load_acquire(&q->port);
	return likely(*port) ? 0 : -ENXIO;
}

/* Returns NULL, or the link of the last attached source that had this index. */
static inline struct muxq_link *muxq_link_of(struct muxq *q, muxq_source source)
{
	if (unlikely(muxq_index(source) >= q->max_sources))
		return NULL;
	/* Pairs with link_for(). */
	return load_acquire(&q->handles[muxq_index(source)].link);
}

static inline uint64_t *muxq_cell_of(struct muxq_link *link,
				     const struct muxq_event *event)
{
	return &link->cells[event->claim_cell & link->mask];
}

/* Puts an event's claim in a cell. There are more of those than events. */
static inline void muxq_link_claim(struct muxq_link *link,
				   struct muxq_event *event, uint64_t cell)
{
	uint64_t none = CELL_FREE;

	while (unlikely(!compare_swap(&link->cells[cell & link->mask], &none,
				      event->claim))) {
		none = CELL_FREE;
		cell++;
	}
	event->claim_cell = cell;
}

/* Returns whether the event was unfinished, and then its cell holds @next. */
static inline bool muxq_link_unclaim(struct muxq_link *link,
				     const struct muxq_event *event,
				     uint64_t next)
{
	uint64_t claim = event->claim;

	return compare_swap(muxq_cell_of(link, event), &claim, next);
}

static inline int muxq_check_attached(struct muxq *q, muxq_source source)
{
	uint64_t *word = muxq_word(q, source);
	uint64_t now = word ? load_acquire(word) : 0;

	if (unlikely(!muxq_word_live(now, source)))
		return -ENOENT;
	return likely(now & WORD_ATTACHED) ? 0 : -EINVAL;
}

static inline bool muxq_in_pool(const struct muxq_port *port,
				const void *memory, size_t length)
{
	size_t offset = (uintptr_t)memory - (uintptr_t)port->base;

	return offset >= port->pool_offset && offset <= port->map_size &&
	       length <= port->map_size - offset;
}

#endif /* MUXQ_PORT_H */
