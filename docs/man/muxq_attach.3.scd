muxq_attach(3)

# NAME

muxq_attach, muxq_set_token, muxq_refused_option, muxq_pause, muxq_resume, muxq_shutdown - give a socket to the engine

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_attach(struct muxq *q, int fd,
                const struct muxq_attach_opts *opts,
                uint64_t token, muxq_source *source);
int muxq_set_token(struct muxq *q, muxq_source source,
                uint64_t token);
const char *muxq_refused_option(int fd);
int muxq_pause(struct muxq *q, muxq_source source);
int muxq_resume(struct muxq *q, muxq_source source);
int muxq_shutdown(struct muxq *q, muxq_source source);
```

# DESCRIPTION

*muxq_attach*() adds a source that the engine receives and sends for. _fd_ is a
TCP, UDP or unix socket, a listener, or an RDMA connection. Its events are described
in *muxq_finish*(3).

*muxq_set_token*() replaces the token of an attached source other than a listener, for
the events that are claimed from then on.

The _read_ahead_ of _opts_ has bytes that were read from a stream before the attach.
They are copied, and framed first. With _tls_ and _tls_arg_, the stream begins with a
handshake instead: see *muxq_openssl*(3).

*muxq_pause*(), or *MUXQ_PAUSED* in the _flags_ of _opts_, holds messages back until
*muxq_resume*(). Those that are already in the queue still come, and so does
*MUXQ_END* after a reset.

*MUXQ_END* waits until the source's other events are finished. With
*MUXQ_EARLY_RESET* in _flags_, a reset or a failed send brings it at once, even
beside a message of a source with one owner.

A connection ends only when the program says so, or its TLS handshake fails.
*muxq_shutdown*() drops further input, and waits until the peer has all that was sent;
on TCP it sends a FIN. *muxq_remove*(3) cancels the sends, drops unclaimed messages
and returns *MUXQ_BUSY*. Either way, *MUXQ_CLOSED* comes last. See also
*muxq_drain*(3) and *muxq_detach*(3).

A socket is refused if it asks for ancillary data or the error queue, merges
datagrams, or has *TLS_TX* without *TLS_RX*. *muxq_refused_option*() then returns the
name of the option, and otherwise NULL. The attach sets *SO_RCVLOWAT*,
*SO_PEEK_OFF*, *IP_PKTINFO* and *IPV6_RECVPKTINFO* as the engine needs them.

## Listeners

The connections of a listening TCP or unix socket come already attached, with
_opts_. Each starts with *MUXQ_CONNECTED*, which has the listener's token, and has no
other event until that is finished. Its later events have its file descriptor as
their token, unless *muxq_set_token*() gives another.

The listener is made non-blocking. Accepted descriptors are non-blocking and
close-on-exec. When descriptors, memory or sources run out, clients wait in the
backlog, and the library tries again every 20 ms.

*muxq_pause*() and *muxq_resume*() stop and start the accepting. *muxq_shutdown*() and
*muxq_remove*(3) end the listener with *MUXQ_CLOSED*, and its connections go on. If
the socket stops listening, that event comes unasked, with the error of *accept*(2).

## Framing

The _framing_ of _opts_ says what a message is. It comes in one piece, with its
header or delimiter, and can take up to half the pool.

*MUXQ_FRAMING_STREAM*
	Whatever one read found, up to _length_. The default on a stream.

*MUXQ_FRAMING_DATAGRAM*
	A datagram of up to _length_ bytes. The default otherwise.

*MUXQ_FRAMING_FIXED*
	Exactly _length_ bytes.

*MUXQ_FRAMING_PREFIX*
	_prefix_offset_ bytes, a number of _prefix_width_ bytes, and then that number
	plus _prefix_adjust_ more. The number is 1 to 8 bytes wide, ends within the
	first 128, and is big-endian unless _flags_ has *MUXQ_LITTLE_ENDIAN*. A
	message is at most _length_, by default 1 MiB.

*MUXQ_FRAMING_DELIMITER*
	Bytes up to and with _delimiter_, which has a _delimiter_length_ of 1 to 8. A
	message is at most _length_, by default 64 KiB.

## Sharing

The _sharing_ of _opts_ says how many workers may serve the source at once.

*MUXQ_ONE_OWNER*
	The default. The next event comes when the last is finished.

*MUXQ_ANY_ORDER*
	Up to _window_ events are out at once: by default 16, and at most 1,024.

*MUXQ_IN_ORDER*
	The same, but replies go in the order of their messages.

Sends that wait, other than replies, may take _max_unsent_ bytes of memory: by
default 4 MiB, and at most 1 GiB.

## Deadlines

Each is up to 24 days, or *MUXQ_NO_TIMEOUT*, and ends the source with *MUXQ_END* and
*-ETIMEDOUT*. None runs while the source waits for the program.

_idle_timeout_ns_
	For the peer to send something; by default none.

_message_timeout_ns_
	For it to end a message or a body that it has begun, or send another 1 KiB;
	by default 60 s.

_send_timeout_ns_
	For it to take any of what waits to be sent; by default 60 s.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EBADF*, *-ENOTSOCK*, *-EPERM*
	_fd_ is no socket, or one of another family.

*-EPROTONOSUPPORT*, *-ENOPROTOOPT*
	The socket has another protocol, or an option that is refused.

*-EPROTOTYPE*
	The framing does not suit the socket.

*-EINVAL*
	A field is out of range or belongs to another framing. _read_ahead_ is given
	with _tls_, a listener or datagrams. _tls_ is given for what is no stream
	socket. _source_ is not one that the call takes.

*-EMSGSIZE*
	_length_ or _read_ahead_ is more than half the pool.

*-EEXIST*
	The socket is attached already.

*-ENOSPC*, *-EDQUOT*
	The queue's _max_sources_, or a limit of the module, is reached.

*-ENOENT*
	_source_ has closed.

*-ENOTCONN*
	The source to pause or resume is still in its TLS handshake.

# SEE ALSO

*muxq_engine_start*(3), *muxq_finish*(3), *muxq_send*(3), *muxq_reframe*(3),
*muxq_drain*(3), *muxq_openssl*(3), *muxq_rdma_listen*(3), *muxq*(7)
