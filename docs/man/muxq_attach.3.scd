muxq_attach(3)

# NAME

muxq_attach, muxq_refused_option, muxq_pause, muxq_resume, muxq_shutdown - give a socket to the engine

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_attach(struct muxq *q, int fd,
                const struct muxq_attach_opts *opts,
                uint64_t token, muxq_source *source);
const char *muxq_refused_option(int fd);
int muxq_pause(struct muxq *q, muxq_source source);
int muxq_resume(struct muxq *q, muxq_source source);
int muxq_shutdown(struct muxq *q, muxq_source source);
```

# DESCRIPTION

*muxq_attach*() adds a source that the engine receives and sends for. _fd_ is a
TCP, UDP or unix socket that is not listening, or an RDMA connection. Its events
are described in *muxq_finish*(3).

*muxq_pause*(), or *MUXQ_PAUSED* in the _flags_ of _opts_, holds messages back until
*muxq_resume*(). Those that are already in the queue still come.

A source ends only when the program says so. *muxq_shutdown*() drops further input,
and waits until the peer has all that was sent; on TCP it sends a FIN.
*muxq_remove*(3) cancels the sends, drops unclaimed messages and returns
*MUXQ_BUSY*. Either way, *MUXQ_CLOSED* comes last.

A socket is refused if it asks for ancillary data or the error queue, or merges
datagrams. *muxq_refused_option*() then returns the name of the option, and
otherwise NULL. The attach sets *SO_RCVLOWAT*, *SO_PEEK_OFF*, *IP_PKTINFO* and
*IPV6_RECVPKTINFO* as the engine needs them.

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
	For it to end a message that it has begun, or send another 1 KiB; by default
	60 s.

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
	_fd_ is a listener, or a field is out of range or belongs to another framing.

*-EMSGSIZE*
	_length_ is more than half the pool.

*-EEXIST*
	The socket is attached already.

*-ENOSPC*, *-EDQUOT*
	The queue's _max_sources_, or a limit of the module, is reached.

# SEE ALSO

*muxq_engine_start*(3), *muxq_finish*(3), *muxq_send*(3), *muxq_rdma_listen*(3),
*muxq*(7)
