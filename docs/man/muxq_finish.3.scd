muxq_finish(3)

# NAME

muxq_finish, muxq_sender - end an event, and handle those of the engine

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_finish(struct muxq *q, const struct muxq_event *event,
                unsigned int flags);
const struct sockaddr *muxq_sender(struct muxq *q,
                const struct muxq_event *event, socklen_t *length);
```

# DESCRIPTION

*muxq_finish*() tells the queue that an event has been handled. It accepts any event, from any
thread, at any time. The event has private fields that identify its claim, so always copy an event
whole. For an ordinary source or a timer, the call releases the source, and _flags_ may be
*MUXQ_AGAIN*: see *muxq_wait*(3). For an event of the engine, _flags_ is 0 or *MUXQ_MORE*.

If a thread exits with an event unfinished, the library names the thread and the source on standard
error, unless the queue has been stopped. The claim remains, because the thread may have passed the
event to another thread.

*muxq_sender*() returns the address from which an unfinished datagram came, and stores the size of
the address in \*_length_.

## Events of the engine

In an event of the engine, _error_ is 0 or a negative errno, and _events_ is one of these:

*MUXQ_CONNECTED*
	The first event of a source that was accepted from a listener or uses TLS. _value_ is its
	file descriptor, and _data_ is its TLS session, if it has one.

*MUXQ_MESSAGE*
	A message of _length_ bytes is at _data_. _value_ is its sequence number, modulo 2^32.

*MUXQ_BODY*
	_length_ bytes of a body are at _data_, and _value_ more bytes are still to come. See
	*muxq_reframe*(3) and *muxq_detach*(3).

*MUXQ_END*
	The input has ended, and all earlier messages are finished. _length_ is the number of
	trailing bytes that did not make a whole message.

*MUXQ_SENT*, *MUXQ_RECEIVED*
	A send or a *muxq_receive*(3) has completed. _value_ is its cookie, and _length_ is the
	number of bytes that were transferred.

*MUXQ_CLOSED*
	The source's last event. The worker that gets it frees the token and closes the file
	descriptor. _error_ is the first error of any of the source's sends.

*MUXQ_REFUSED*
	The engine did not run the instruction whose cookie is in _value_. The event has no source
	and no token.

Each of these must be finished, with *muxq_finish*() or *muxq_reply*(3). Until then the worker may
read and write the event's data, and the event counts towards the queue's _concurrency_ limit.
*MUXQ_CLOSED* and *MUXQ_REFUSED* are exceptions: finishing them is allowed but not needed.

# RETURN VALUE

*muxq_finish*() returns 0, *MUXQ_GONE* if the source has been removed and the caller must free its
token, or a negative errno. Unknown flags cause *-EINVAL*. Finishing an event twice returns
*-EALREADY*, and cannot end a later claim. A posted event, *MUXQ_CLOSED* and *MUXQ_REFUSED* need no
finish, and always give 0. *muxq_sender*() returns an address or NULL.

# ERRORS

The _error_ of *MUXQ_END* is 0, an error of the socket such as *-ECONNRESET*, or one of the
following. A reset can be reported ahead of messages that are still waiting for a buffer.

*-ENODATA*
	The stream ended in the middle of a message or a body, or TLS ended without close_notify.

*-EMSGSIZE*, *-EBADMSG*
	A message is longer than the source's _length_, or shorter than its own header. You can
	still send the peer an explanation. The engine reads and discards the rest of the input, so
	that a peer that writes everything before it reads will see that explanation.

*-ETIMEDOUT*
	One of the deadlines of *muxq_attach*(3) has passed.

*-ENOBUFS*
	Waiting sends exceeded _max_unsent_, or the engine ended the source to free memory.

*-EPROTO*, *-EIO*
	TLS failed, or a TLS record arrived that the engine cannot handle: see *muxq_openssl*(3).

A *MUXQ_MESSAGE* can carry an error too, which does not end the source. A datagram that is too long
is truncated and has *-EMSGSIZE*. An ICMP error arrives as an empty message. If the peer of a unix
socket passes file descriptors, they are closed, and the bytes arrive with *-EOPNOTSUPP*.

# SEE ALSO

*muxq_attach*(3), *muxq_send*(3), *muxq_wait*(3), *muxq*(7)
