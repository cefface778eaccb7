muxq_send(3)

# NAME

muxq_send, muxq_send_to, muxq_reply, muxq_receive - have the engine move data

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_send(struct muxq *q, muxq_source source,
              const struct iovec *parts, unsigned int count,
              unsigned int flags, uint64_t cookie);
int muxq_send_to(struct muxq *q, muxq_source source,
              const struct iovec *parts, unsigned int count,
              unsigned int flags, uint64_t cookie,
              const struct sockaddr *address, socklen_t length);
int muxq_reply(struct muxq *q, const struct muxq_event *event,
              const struct iovec *parts, unsigned int count,
              unsigned int flags, uint64_t cookie);
int muxq_receive(struct muxq *q, muxq_source source,
              const struct iovec *parts, unsigned int count,
              unsigned int flags, uint64_t cookie);
```

# DESCRIPTION

*muxq_send*() sends up to 64 _parts_, of up to 1 GiB in all, as one message. Messages are never
interleaved, and those from one thread are sent in order. If the socket cannot take a whole message,
the engine sends the rest later. *muxq_send_to*() also takes a destination address.

*muxq_reply*() sends to the source of _event_, and then finishes the event. The reply to a datagram
goes to its sender, from the local address to which the datagram was sent. *muxq_send_to*() does the
same if it is given the same source and the address that *muxq_sender*(3) returned.

How soon you may reuse a part's memory depends on where the part is:

- In registered memory, it must stay unchanged until *MUXQ_SENT*.
- In an unfinished message of any source, it must not be written to again, but that message may be
  finished at once.
- Anywhere else, it is copied during the call, and may be reused at once. One send may copy up to
  the source's _max_unsent_.

_flags_ is any combination of these:

*MUXQ_MORE*
	Do not make a system call now: see *muxq_flush*(3). One is still made if more than 4,096
	bytes must be copied. With two or more engine threads, one is also made if a part lies in a
	message other than the one being answered.

*MUXQ_NOTIFY*
	Deliver one *MUXQ_SENT* event, with _cookie_, when this send has completed.

*MUXQ_ZEROCOPY*
	Lend registered pages to TCP instead of copying them, and deliver *MUXQ_SENT* when TCP has
	returned them. Sends below 16 KiB, on other kinds of socket or under TLS are still copied.
	Removing a source while TCP has its pages resets the connection, because TCP could otherwise
	send whatever you write there next.

*MUXQ_PARTIAL*
	For *muxq_reply*() on a stream: more of the reply follows, so leave the event unfinished.
	The event's data may no longer be used after the first such call. A reply without this flag,
	or *muxq_finish*(3), finishes the event. Under *MUXQ_IN_ORDER*, all the pieces keep their
	message's place in the order. With *MUXQ_NOTIFY*, *MUXQ_SENT* is delivered even if the
	window is full, and so even while the message of a *MUXQ_ONE_OWNER* source is unfinished.

*MUXQ_LAST*
	Close the sending direction after this send, like *shutdown*(2) with *SHUT_WR*. Under TLS,
	close_notify is sent. Input continues, and later sends fail with *-EPIPE*.

*MUXQ_FILE*
	The last part is a *struct muxq_file*, whose _fd_, _offset_ and _length_ give a range of a
	regular file to send. See below.

*muxq_receive*() reads the next bytes of a stream into _parts_, which must be in registered memory,
instead of delivering them as messages. It completes with *MUXQ_RECEIVED*, and also works on a
paused source. To receive a body this way, call it before finishing the header's message.

## Limits and failures

The source's window limits how many replies can be waiting. Other waiting sends, and partial
replies, may use up to the source's _max_unsent_ bytes of memory: by default 4 MiB, and at most 1
GiB. Each counts as about 160 bytes plus what was copied. A send beyond the limit fails with
*-ENOBUFS*, and on a stream that also fails all later sends. Use *MUXQ_NOTIFY* to pace a large
output.

When a send on a stream fails, all later sends fail too, and the source gets *MUXQ_END* even if it
is paused. If it has already had *MUXQ_END* because the peer half-closed, it gets a second one,
unless a *MUXQ_SENT* has reported the failure. When a datagram cannot be sent, the source gets
*MUXQ_SENT* with the error, even without *MUXQ_NOTIFY*.

## Files

The library keeps a duplicate of the file's descriptor until the range has been sent, so yours may
be closed after the call. It makes the socket non-blocking, and sets *TCP_CORK* while it sends a
range of over 128 KiB. Workers call *sendfile*(2) from inside their waits, 2 MiB at a time.

The range may have any length, and counts towards neither the 1 GiB limit nor _max_unsent_. The
_length_ of *MUXQ_SENT* is capped at 2^32 - 1. If the file shrinks meanwhile, the stream fails with
*-ENODATA* and a TCP connection is reset. An error in reading the file also fails and resets the
stream.

# RETURN VALUE

0 or a negative errno. A call that returns an error has changed nothing.

An error that only the engine can detect is delivered later as a *MUXQ_REFUSED* event, such as
*-ENOENT* for a source that has just closed. If the event ring is full, up to 4,096 such events are
kept, and any more are only counted.

# ERRORS

*-EFAULT*
	A part is NULL, or a part to receive into is not in registered memory.

*-EMSGSIZE*
	The parts are longer than 1 GiB, or more than _max_unsent_ would have to be copied.

*-EALREADY*
	The event to reply to has already been finished.

*-EOPNOTSUPP*
	*MUXQ_PARTIAL* was given for a datagram socket, or *MUXQ_LAST* or *MUXQ_FILE* for something
	other than a TCP or unix stream socket. *muxq_receive*() returns this error in the same
	cases as *muxq_reframe*(3).

*-ENOBUFS*
	Partial replies that are waiting for the reply to an earlier message have a separate
	allowance of _max_unsent_ bytes, and this one would exceed it. The stream is not harmed.

*-ENOTCONN*
	The source is still in its TLS handshake.

*-EBADF*, *-ERANGE*, *-EMFILE*
	The file is not open, the range goes past its end, or its descriptor cannot be duplicated.

*-EINVAL*
	There are too many parts, or unknown flags. With *MUXQ_FILE*, the last part has the wrong
	size, the file is not a regular file, or *MUXQ_ZEROCOPY* was also given.

# SEE ALSO

*muxq_attach*(3), *muxq_finish*(3), *muxq_reframe*(3), *muxq_register*(3), *muxq*(7)
