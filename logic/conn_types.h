/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An attached source, and the part of it that each file keeps. */
#ifndef _MUXQ_CONN_TYPES_H
#define _MUXQ_CONN_TYPES_H

#include "stream.h"

struct muxq_output {
	bool sending; /* it needs a visit when the socket has room */
	bool reported; /* the process has been told of the error */
	int error; /* the first, which fails all later sends */
	u64 progress; /* grows whenever a send that waits gets on */
};

struct muxq_input {
	u8 *data; /* in the block or in the stash, of which it has at most one */
	u32 have;
	u32 room; /* from @data to the end of that */
	struct muxq_block *block;
	u8 *stash;
	u32 stash_size;
	u32 scanned; /* bytes that are known to hold no whole message */

	/* Files were lost with the first message, or with the byte before this. */
	bool lost_first;
	u32 lost_at;

	u64 body; /* bytes that are to be delivered as they come */
	bool continued; /* the next message is more of a request */
	bool draining;
	u64 drain_at; /* no request begins after so many have been received */

	bool paused;
	bool awaited; /* its last visit left it waiting for the rest of something */
	unsigned long since; /* when it first had to wait for this message */
	u64 received; /* bytes, outside the fast path */

	bool ended; /* nothing more is delivered */
	int error; /* why */
	u32 left; /* bytes that made no whole message */
	bool kept; /* those are still there, and the socket is left as it is */
	bool returning; /* and the process has asked for them */
	int dropped; /* why they were lost all the same */
	unsigned long discarded; /* when the peer last showed it had more, or 0 */
	bool hung_up; /* nothing more can arrive */
	int reset; /* the error, if one was the cause of that */
};

/* A source's place in the line for a block. */
struct muxq_request {
	struct list_head link;
	struct muxq_block *granted;
	u32 count; /* 0 if it asks for nothing */
};

struct muxq_transfers {
	u32 count; /* in these four lists */
	struct list_head sends;
	struct list_head lent; /* sent, but the network still has the pages */
	struct list_head scatters;
	struct list_head completed;
	u64 unsent; /* the memory of those that the window does not limit */
	u32 max_unsent;
	u32 partial; /* those whose report an unfinished event may wait for */
	struct muxq_transfer *pacing; /* the first send that paces a multicast */
	u64 caught_up; /* what has gone of those that lag, and not been made up for */
};

/* Its part of the engine's budget. */
struct muxq_holder {
	struct list_head link; /* while it holds any */
	u64 held;
};

struct muxq_forward {
	u64 target; /* of the last forward */
	u64 backlog; /* bytes that wait there, since another target had one */
	u32 awaited; /* forwards whose MUXQ_SENT has yet to be reported */
	u32 relayed; /* an offload's copies that have not gone yet */
	u32 pacing; /* those of them that hold the conn back */
	bool waiting; /* the conn needs a visit when one of those falls */
};

struct muxq_deadline {
	unsigned long limit; /* in ticks, or 0 for none */
	unsigned long since;
	u64 progress; /* as it was then */
	bool running;
};

struct muxq_deadlines {
	struct muxq_deadline idle, message, send;
	unsigned long message_began; /* tells one from the next */
	unsigned long held; /* since when that has waited for the process, or 0 */
	unsigned long sampled; /* when the socket was last asked for the next */
	u32 undelivered;
	u32 send_ms;
};

struct muxq_closing {
	bool end_reported;

	bool at_once; /* it has no connection to a peer that a close could reset */
	bool begun; /* the process has asked for it */
	bool lingering; /* all sends have gone, and the peer has been told */
	bool delivering; /* the peer has yet to acknowledge them */
	unsigned long delivered; /* when it last had yet to */
};

struct muxq_tail {
	bool writing; /* the process has the socket, until MUXQ_OP_WROTE */
	bool shut; /* the peer has been sent the end */
};

struct muxq_tls {
	u32 flags; /* of the attach, for MUXQ_ATTACH_TLS_* */
	u32 ticket; /* bytes of one that have yet to be dropped */
	bool closed; /* close_notify has been sent, or has failed */
	u32 alert_size; /* once it has been sent, the most that its record takes */
};

enum muxq_medium {
	MUXQ_MEDIUM_OTHER, /* it has stream_ops */
	MUXQ_MEDIUM_TCP,
	MUXQ_MEDIUM_LOCAL_STREAM,
	MUXQ_MEDIUM_LOCAL_PACKETS,
	MUXQ_MEDIUM_LOCAL_DATAGRAMS,
	MUXQ_MEDIUM_UDP,
};

/* Bit numbers. Whoever sets the first puts the conn on the ready list. */
#define MUXQ_CONN_READY 0
#define MUXQ_CONN_CHANGED 1 /* there may be more to do than to read */

struct muxq_conn {
	struct llist_node ready;
	unsigned long scheduled; /* MUXQ_CONN_* */

	/* Set by the attach. */
	struct muxq_engine *engine;
	u64 handle;
	enum muxq_medium medium;
	struct muxq_socket socket;
	const struct muxq_stream_ops *stream_ops; /* in place of the socket */
	void *stream;
	bool remote; /* the stream can read, write and grant memory */
	bool detached; /* only the ready list still has it */
	bool fast_path; /* its last visit left nothing to do but to read a message */
	bool early_reset;
	struct muxq_frame frame; /* changed by a reframe */
	u32 window;

	/* Written by the functions of conn.h. */
	u32 in_hand; /* events that are not finished */
	u32 sequence; /* of the next message */
	bool stalled; /* it needs a visit when an event is finished */
	bool held; /* nothing is reported until one is */
	unsigned long active; /* when it last reported, finished or sent */

	/* Each belongs to the file of its name, unless it says another. */
	struct muxq_output output; /* send.c */
	struct muxq_input input;
	struct muxq_request request; /* pool.c */
	struct muxq_transfers transfers;
	struct muxq_holder holder; /* budget.c */
	struct muxq_forward forward;
	struct muxq_deadlines deadlines;
	struct muxq_closing closing;
	struct muxq_tail tail;
	struct muxq_tls tls;
	struct muxq_offload *offload;
	struct muxq_alarm alarm;
};

#endif /* _MUXQ_CONN_TYPES_H */
