/* SPDX-License-Identifier: MIT */
#ifndef CLUSTER_INTERNAL_H
#define CLUSTER_INTERNAL_H

#include <muxq_engine.h>

#include "cluster.h"

/* A frame is the length of its body, its type, and the body. */
#define LENGTH_WIDTH 2
#define HEADER_SIZE (LENGTH_WIDTH + 1)

/* Lower types are the program's. */
enum frame_type {
	FRAME_HELLO = 128,
	FRAME_REFUSAL,
	FRAME_BEAT,
	FRAME_START,
	FRAME_VALUE,
	FRAME_MARK,
	FRAME_BYE,
};

enum link_kind {
	LINK_MAIL,
	LINK_VALUES,
	NR_LINK_KINDS
};

enum link_state {
	LINK_FREE,
	LINK_NEW, /* nothing has come from the other end yet */
	LINK_UP,
	LINK_CLOSING,
};

struct link {
	muxq_source source;
	enum link_state state;
	enum link_kind kind;
	int fd, rank;
	int silence; /* in seconds */
	bool owes_mark; /* for this round */
};

enum phase {
	JOINING,
	RUNNING,
	LEAVING,
	OVER
};

/* The tokens of sources that are not links. */
enum {
	TOKEN_LISTENER,
	TOKEN_SECOND,
	TOKEN_REDIAL
};

struct rank {
	const struct cluster_program *program;
	struct muxq *q;
	enum phase phase;
	struct link *links[MAX_RANKS][NR_LINK_KINDS];
};

extern struct rank self;

static inline bool is_peer(int rank)
{
	return (rank == LEADER) != (cluster.rank == LEADER);
}

/* transport.c: each returns an fd or a negative errno. */
int transport_listen(void);
int transport_accept(int listener);
int transport_connect(void);

/* link.c */
/* Ends the process if @ret is a negative errno. */
void must(int ret, const char *what);
struct link *link_attach(int fd);
void link_send(struct link *link, unsigned int type,
	       const struct wire_out *body);
void link_close(struct link *link);
void links_tick(void);
void links_free(void);

/* join.c */
void join_begin(void);
void join_accept(void);
void join_dial(void);
void join_failed(struct link *link, int error);
bool join_receive(struct link *link, unsigned int type, struct wire_in *body);
void join_tick(void);

/* values.c */
void values_begin(void);
void values_offload(struct link *link);
bool values_receive(struct link *link, unsigned int type, struct wire_in *body);

#endif
