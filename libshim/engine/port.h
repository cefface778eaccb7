/* SPDX-License-Identifier: MIT */
/*
 * A queue's port to its engines. Both backends run the same logic behind the
 * same rings, so all that writes instructions or reads reports is common code.
 */
#ifndef MUXQ_PORT_H
#define MUXQ_PORT_H

#include <muxq_engine.h>
#include <muxq_engine_abi.h>

#include "internal.h"

#pragma GCC visibility push(hidden)

/* The cookie of an instruction that has nothing to do if its source has gone. */
#define COOKIE_QUIET UINT64_MAX

/* An attached source. It lives until its MUXQ_CLOSED is claimed. */
struct muxq_link {
	struct muxq_hook hook;
	uint64_t token;
	struct muxq_sequencer *sequencer; /* with MUXQ_IN_ORDER */
	bool removed;
	bool datagram;
	uint8_t delimiter_length;
	char delimiter[8];
};

struct muxq_port_ops {
	/* Sets the port's base and state, and completes @setup. */
	int (*open)(struct muxq_port *port, struct muxq_engine_setup *setup,
		    uint32_t threads);
	void (*close)(struct muxq_port *port);
	/* Gives the engine a turn in the caller. */
	int (*flush)(struct muxq_port *port, uint32_t engine);
	int (*attach)(struct muxq_port *port, const struct muxq_attach *args);
	/* Returns the number of the region. */
	int (*add_region)(struct muxq_port *port, void *memory, size_t length);
	void (*remove_region)(struct muxq_port *port, uint32_t number);
	/* If set, the queue watches each socket, and calls this for a wake-up. */
	void (*wake)(struct muxq_port *port, muxq_source source);
};

extern const struct muxq_port_ops muxq_kernel_port;
extern const struct muxq_port_ops muxq_epoll_port;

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

	pthread_rwlock_t lock; /* protects the rest */
	uint32_t nr_spans;
	struct muxq_span spans[MUXQ_REGIONS_MAX];
};

/* A part that is still in the caller's memory, at the address in its offset. */
#define REGION_UNCOPIED UINT32_MAX

/* An instruction that is not in its ring yet. */
struct muxq_draft {
	muxq_source source;
	uint64_t cookie;
	uint32_t data;
	uint32_t uncopied; /* bytes */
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

/* Only for a source of which the caller has an unfinished event. */
static inline struct muxq_link *muxq_link_at(struct muxq *q, uint32_t index)
{
	return (struct muxq_link *)q->slots[index].hook;
}

static inline int muxq_check_attached(struct muxq *q, muxq_source source)
{
	uint64_t *word = muxq_word(q, source);
	uint64_t now = word ? load_acquire(word) : 0;

	if (unlikely(!muxq_word_live(now, source)))
		return -ENOENT;
	return likely(now & WORD_ATTACHED) ? 0 : -EINVAL;
}

/* Whether a source is attached, and its replies need no address and no order. */
static inline bool muxq_is_plain(struct muxq *q, muxq_source source)
{
	const uint64_t bits = MUXQ_WORD_LIVE | WORD_PLAIN;
	uint64_t *word = muxq_word(q, source);

	return word && muxq_word_is(load_relaxed(word), source, bits, bits);
}

/* regions.c */
bool muxq_find_region(struct muxq_port *port, const void *memory, size_t length,
		      struct muxq_part *part);

/* instruct.c */
int muxq_control(struct muxq *q, muxq_source source, enum muxq_op op);
int muxq_finish_event(struct muxq_port *port, const struct muxq_event *event,
		      unsigned int flags);

/* sequencer.c */
struct muxq_sequencer *muxq_sequencer_create(uint32_t window);
void muxq_sequencer_free(struct muxq_sequencer *sequencer);
int muxq_sequence(struct muxq_port *port, struct muxq_sequencer *sequencer,
		  uint32_t number, const struct muxq_draft *draft);

#pragma GCC visibility pop

#endif /* MUXQ_PORT_H */
