/* SPDX-License-Identifier: MIT */
/*
 * The engine: workers take whole messages from the queue, and answer them by
 * writing instructions to shared memory. The rules of <muxq.h> apply.
 */
#ifndef MUXQ_ENGINE_H
#define MUXQ_ENGINE_H

#include <muxq.h>
#include <sys/socket.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * An engine's event has one of these. All but MUXQ_CLOSED and MUXQ_REFUSED must be
 * finished, by muxq_reply() or muxq_finish().
 */
/* It has data and length, and its number in value. */
#define MUXQ_MESSAGE (1U << 17)
/* No more messages come, and those before are finished. */
#define MUXQ_END (1U << 18)
/* A send has ended, with its cookie in value. Length says how much went. */
#define MUXQ_SENT (1U << 19)
/* The same for muxq_receive(). */
#define MUXQ_RECEIVED (1U << 20)
/* The source's last event. Its receiver frees the token and closes the fd. */
#define MUXQ_CLOSED (1U << 21)
/* The instruction whose cookie is in value was not run. It has no source. */
#define MUXQ_REFUSED (1U << 22)
/*
 * The first event of a source that was accepted, or has TLS. Its fd is in value, and
 * its TLS session in data. The token is that of its listener, if it had one.
 */
#define MUXQ_CONNECTED (1U << 23)
/* It has data and length, and in value how many bytes are still to come. */
#define MUXQ_BODY (1U << 27)
#define MUXQ_ENGINE_EVENTS (0x7fU << 17 | MUXQ_BODY)

/* The caller will soon wait or flush, so make no system call now. */
#define MUXQ_MORE (1U << 0 | 1U << 29)
/* Deliver MUXQ_SENT at the end of this send. */
#define MUXQ_NOTIFY (1U << 1 | 1U << 28)
/* Do not copy, and deliver MUXQ_SENT when the memory is free again. */
#define MUXQ_ZEROCOPY (1U << 2 | 1U << 27)
/*
 * For a reply: more of it follows, so leave the event unfinished. Its data is no
 * longer yours. For a reframe: what follows is more of the same request.
 */
#define MUXQ_PARTIAL (1U << 3 | 1U << 22)
/* End the output after this send. The input goes on. */
#define MUXQ_LAST (1U << 4 | 1U << 21)
/* The last part is a struct muxq_file, whose bytes are sent in its place. */
#define MUXQ_FILE (1U << 5 | 1U << 20)

/* A range of a regular file. The fd is yours again after the call. */
struct muxq_file {
	int64_t fd;
	uint64_t offset;
	uint64_t length;
};

/**
 * struct muxq_engine_opts - how to start; 0 in a field picks its default
 * @size: sizeof(struct muxq_engine_opts)
 * @threads: engine threads, up to 64; by default none, and workers do the work
 * @buffers: in the pool, from 2 to 65,536; by default 1,024
 * @buffer_size: a power of two from 256 to 1 MiB; by default 4,096
 * @spin_ns: how long an engine thread polls before it sleeps, up to 1,000,000,
 *	or MUXQ_NO_SPIN; by default 50,000
 * @max_waiting: how much memory may wait on peers, in half-received messages and
 *	unsent replies; by default a sixteenth of RAM, or a quarter of the cgroup's
 *	limit if that is less
 */
struct muxq_engine_opts {
	size_t size;
	uint32_t threads;
	uint32_t buffers;
	uint32_t buffer_size;
	int32_t spin_ns;
	uint64_t max_waiting;
};

/* Gives a queue its engines and its pool, once. @opts may be NULL. */
int muxq_engine_start(struct muxq *q, const struct muxq_engine_opts *opts);

enum muxq_framing {
	MUXQ_FRAMING_DEFAULT, /* whichever of the next two suits the socket */
	MUXQ_FRAMING_STREAM,
	MUXQ_FRAMING_DATAGRAM,
	MUXQ_FRAMING_FIXED,
	MUXQ_FRAMING_PREFIX,
	MUXQ_FRAMING_DELIMITER,
};

enum muxq_sharing {
	MUXQ_ONE_OWNER,
	MUXQ_ANY_ORDER,
	MUXQ_IN_ORDER,
};

/* Receive no message before muxq_resume(). */
#define MUXQ_PAUSED (1U << 0 | 1U << 26)
/* The length prefix, or the value to reduce, starts with its lowest byte. */
#define MUXQ_LITTLE_ENDIAN (1U << 1 | 1U << 25)
/* A message that an offload passes on goes to a worker too. */
#define MUXQ_DELIVER (1U << 2 | 1U << 23)
/* A reset gives MUXQ_END at once, even while other events are unfinished. */
#define MUXQ_EARLY_RESET (1U << 3 | 1U << 19)

#define MUXQ_NO_TIMEOUT (-1)

/**
 * struct muxq_tls_ops - a TLS library; <muxq_openssl.h> has these for OpenSSL
 * @open: makes a session on a non-blocking socket, or returns NULL
 * @handshake: returns 0 when it is done. It may hand both directions to the kernel,
 *	and then only @close is called after it.
 * @read: returns a count, 0 after close_notify, or -ENODATA at an end without that
 * @write: returns a count. After -EAGAIN it gets the same bytes, perhaps elsewhere.
 * @shutdown: sends close_notify, and returns 0
 * @close: frees the session, and leaves the socket open
 *
 * Failures are negative errno values, and -EAGAIN if the socket would block. Workers
 * call them within their waits, one at a time for each session.
 */
struct muxq_tls_ops {
	void *(*open)(void *arg, int fd);
	int (*handshake)(void *session);
	int (*read)(void *session, void *data, int length);
	int (*write)(void *session, const void *data, int length);
	int (*shutdown)(void *session);
	void (*close)(void *session);
};

/**
 * struct muxq_attach_opts - how to serve a socket; 0 picks a field's default
 * @size: sizeof(struct muxq_attach_opts)
 * @framing: an enum muxq_framing
 * @sharing: an enum muxq_sharing
 * @flags: MUXQ_PAUSED, MUXQ_LITTLE_ENDIAN, MUXQ_EARLY_RESET
 * @window: if shared, how many events may be unfinished, up to 1,024; by
 *	default 16
 * @length: of the longest message, up to half the pool; with FIXED, of each
 * @max_unsent: how much memory waiting sends may take, up to 1 GiB; by default
 *	4 MiB
 * @prefix_offset: with PREFIX, where the length is
 * @prefix_width: with PREFIX, its size, from 1 to 8
 * @prefix_adjust: with PREFIX, what to add to it to get the bytes that follow it
 * @delimiter_length: with DELIMITER, from 1 to 8
 * @delimiter: the bytes that end a message
 * @idle_timeout_ns: how long nothing may happen; by default, without limit
 * @message_timeout_ns: how long a message that has begun may take to end, or to
 *	grow by 1 KiB; by default 60 s
 * @send_timeout_ns: how long the peer may take none of what waits for it; by
 *	default 60 s
 * @read_ahead: bytes of a stream that were read before, and come first
 * @tls: if not NULL, the stream begins with a handshake
 * @tls_arg: for the open of @tls
 *
 * A timeout is at most 24 days, or MUXQ_NO_TIMEOUT.
 */
struct muxq_attach_opts {
	size_t size;
	uint32_t framing;
	uint32_t sharing;
	uint32_t flags;
	uint32_t window;
	uint32_t length;
	uint32_t max_unsent;
	uint32_t prefix_offset;
	uint32_t prefix_width;
	int32_t prefix_adjust;
	uint32_t delimiter_length;
	char delimiter[8];
	int64_t idle_timeout_ns;
	int64_t message_timeout_ns;
	int64_t send_timeout_ns;
	struct iovec read_ahead;
	const struct muxq_tls_ops *tls;
	void *tls_arg;
};

/*
 * Adds a socket as a source that the engine receives and sends for. It ends
 * with MUXQ_CLOSED, after muxq_shutdown(), muxq_detach() or muxq_remove().
 * For a listener, @opts are those of its connections, whose tokens are their fds.
 */
int muxq_attach(struct muxq *q, int fd, const struct muxq_attach_opts *opts,
		uint64_t token, muxq_source *source);

/* Replaces the token of a connection, for the events that are claimed from now on. */
int muxq_set_token(struct muxq *q, muxq_source source, uint64_t token);

/* Names the socket option for which an attach gives -ENOPROTOOPT, or is NULL. */
const char *muxq_refused_option(int fd);

/* Stops receiving, and closes the source once its sends have reached the peer. */
int muxq_shutdown(struct muxq *q, muxq_source source);

/*
 * Ends the input with MUXQ_END, once the requests that have begun are served. A
 * listener stops accepting, drains its connections, and closes after the last of them.
 */
int muxq_drain(struct muxq *q, muxq_source source);

/*
 * Gives back what was read ahead, as MUXQ_BODY, and closes the source once the socket
 * has taken its sends. The connection goes on. RDMA, and TLS that is not in the kernel,
 * give -EOPNOTSUPP. An input that has ended with an error but -EIO has nothing to give.
 */
int muxq_detach(struct muxq *q, muxq_source source);

/* Messages that are already in the queue still come after a pause. */
int muxq_pause(struct muxq *q, muxq_source source);
int muxq_resume(struct muxq *q, muxq_source source);

/*
 * Sends up to 64 parts as one message. Registered memory must stay as it is until
 * it has gone. A part of a message must too, but the message may be finished at
 * once. Other memory is copied now, up to the source's max_unsent.
 */
int muxq_send(struct muxq *q, muxq_source source, const struct iovec *parts,
	      unsigned int count, unsigned int flags, uint64_t cookie);

int muxq_send_to(struct muxq *q, muxq_source source, const struct iovec *parts,
		 unsigned int count, unsigned int flags, uint64_t cookie,
		 const struct sockaddr *address, socklen_t length);

/* Sends to an event's source or sender, and then finishes the event. */
int muxq_reply(struct muxq *q, const struct muxq_event *event,
	       const struct iovec *parts, unsigned int count,
	       unsigned int flags, uint64_t cookie);

/* Who sent a datagram that is not finished, or NULL. */
const struct sockaddr *
muxq_sender(struct muxq *q, const struct muxq_event *event, socklen_t *length);

/*
 * Fills registered memory with the next bytes of a stream, in place of messages.
 * The source must have a window of 1, or have been paused since its attach.
 */
int muxq_receive(struct muxq *q, muxq_source source, const struct iovec *parts,
		 unsigned int count, unsigned int flags, uint64_t cookie);

/*
 * Has the next @body bytes of a stream come as MUXQ_BODY, and those after them cut by
 * the framing of @opts, unless that is NULL. The source must be as for muxq_receive().
 */
int muxq_reframe(struct muxq *q, muxq_source source, uint64_t body,
		 const struct muxq_attach_opts *opts, unsigned int flags);

/* Sees to it that instructions given with MUXQ_MORE are run. */
int muxq_flush(struct muxq *q);

/* Lets the engine use memory. The module pins it, within RLIMIT_MEMLOCK. */
int muxq_register(struct muxq *q, void *memory, size_t length);
int muxq_unregister(struct muxq *q, void *memory);

enum muxq_offload_op {
	MUXQ_OFFLOAD_NONE,
	MUXQ_OFFLOAD_RELAY,
	MUXQ_OFFLOAD_MIN,
	MUXQ_OFFLOAD_MAX,
	MUXQ_OFFLOAD_SUM,
};

/**
 * struct muxq_offload_opts - what the engine does with a source's messages
 * @size: sizeof(struct muxq_offload_opts)
 * @targets: where a message is passed on to; with a reduction, only if it
 *	changed the word
 * @word: for a reduction, in registered memory
 * @op: an enum muxq_offload_op
 * @flags: MUXQ_DELIVER, MUXQ_LITTLE_ENDIAN
 * @nr_targets: up to 256
 * @value_offset: for a reduction, where a signed number is in each message
 * @value_width: its size, from 1 to 8
 * @reserved: must be 0
 */
struct muxq_offload_opts {
	size_t size;
	const muxq_source *targets;
	int64_t *word;
	uint32_t op;
	uint32_t flags;
	uint32_t nr_targets;
	uint32_t value_offset;
	uint32_t value_width;
	uint32_t reserved;
};

/* Replaces a source's offload. NULL turns it off. */
int muxq_offload(struct muxq *q, muxq_source source,
		 const struct muxq_offload_opts *opts);

#ifdef __cplusplus
}
#endif

#endif /* MUXQ_ENGINE_H */
