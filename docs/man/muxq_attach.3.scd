muxq_attach(3)

# NAME

muxq_attach, muxq_set_token, muxq_refused_option, muxq_pause, muxq_resume, muxq_shutdown - give a
socket to the engine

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

*muxq_attach*() adds a source for which the engine receives and sends. _fd_ is a TCP, UDP or unix
socket, blocking or not, a listening socket, or an RDMA connection. *muxq_finish*(3) describes the
source's events. The names in italics below are fields of _opts_.

If you have already read from a stream, pass those bytes in _read_ahead_. They are copied, and
treated as the start of the input. To begin the stream with a TLS handshake, set _tls_ and
_tls_arg_: see *muxq_openssl*(3).

*muxq_set_token*() changes the token of an attached source, for the events that are claimed from
then on. It does not accept a listener.

*muxq_pause*() holds back a source's messages until *muxq_resume*() is called. *MUXQ_PAUSED* in
_flags_ attaches the source already paused. Messages that are already in the queue are still
delivered, and so is *MUXQ_END* if the peer resets the connection. Input that was not yet read is
then dropped.

## Framing

_framing_ says how the input is cut into messages. A message is delivered in one piece, including
its header or delimiter, and can be as large as half the engine's pool of receive buffers: see
*muxq_engine_start*(3).

*MUXQ_FRAMING_STREAM*
	A message is whatever one read returns, up to _length_ bytes, which is one buffer by
	default. This is the default framing for a stream.

*MUXQ_FRAMING_DATAGRAM*
	A message is a datagram or a sequenced packet of up to _length_ bytes, which is one buffer
	less 128 bytes by default. This is the default framing for other sockets.

*MUXQ_FRAMING_FIXED*
	A message is exactly _length_ bytes.

*MUXQ_FRAMING_PREFIX*
	A message is _prefix_offset_ bytes, then a number N of _prefix_width_ bytes, then N +
	_prefix_adjust_ more bytes. The number is 1 to 8 bytes wide, must end within the first 128
	bytes, and is big-endian unless _flags_ includes *MUXQ_LITTLE_ENDIAN*. A message may have up
	to _length_ bytes, by default 1 MiB.

*MUXQ_FRAMING_DELIMITER*
	A message ends with _delimiter_, which is _delimiter_length_ bytes long, from 1 to 8. A
	message may have up to _length_ bytes, by default 64 KiB.

## Sharing

_sharing_ says how many workers may serve the source at once.

*MUXQ_ONE_OWNER*
	The default. The source's next event is delivered when the previous one is finished.

*MUXQ_ANY_ORDER*
	Up to _window_ events may be unfinished at once: by default 16, and at most 1,024. Replies
	are sent in the order in which workers give them.

*MUXQ_IN_ORDER*
	The same, but replies are sent in the order of their messages. Data from *muxq_send*(3) is
	not a reply, and does not wait for earlier replies.

A message counts against the window until its reply has been sent, so a peer that does not read gets
no more requests served. Other waiting sends are limited by _max_unsent_: see *muxq_send*(3).

*MUXQ_END* is normally held back until the source's other events are finished. With
*MUXQ_EARLY_RESET* in _flags_, a reset or a failed send delivers it at once, so that you can abandon
a long request whose client has gone. Its handler may then run at the same time as another handler
for the source, even with *MUXQ_ONE_OWNER*. A half-close does not count as a reset.

## Deadlines

If a peer misses a deadline, the source gets *MUXQ_END* with *-ETIMEDOUT*. Each timeout is up to 24
days, or *MUXQ_NO_TIMEOUT*. A deadline never expires early, but may be late by a quarter of its
length. Deadlines need no file descriptor and no system call.

_idle_timeout_ns_
	How long the peer may send nothing, counted from the source's last event, finish or send. By
	default there is no limit.

_message_timeout_ns_
	How long the peer may take to complete a message, a body or a *muxq_receive*(3) that it has
	begun, or else to send another 1 KiB of it. The default is 60 s.

_send_timeout_ns_
	How long the peer may accept none of the data that is waiting for it. The default is 60 s.
	When it expires, the sends fail and a TCP connection is reset.

The first two do not run while the source is paused, has a full window or is waiting for the pool.
After either of them expires, you can still send.

## Ending a connection

A connection ends only when the program ends it, or when its TLS handshake fails. *muxq_shutdown*()
discards further input and delivers the pending sends, followed by a FIN on TCP. *muxq_remove*(3)
cancels the sends with *-ECANCELED*, drops unclaimed messages, and returns *MUXQ_BUSY*. In both
cases *MUXQ_CLOSED* follows, once all the source's other events are finished. See also
*muxq_drain*(3).

Closing a socket while its peer is still sending would reset the connection and cut off the reply.
So after *muxq_shutdown*(), *MUXQ_CLOSED* waits until the peer has closed or has acknowledged
everything. It also waits for half a second of silence, for at most 30 s, if the peer is still
sending, if the engine has only part of a message or a body, or if the library decrypts the peer's
TLS. Meanwhile the peer sees the end of the stream, and a new send is refused with *-ENOENT*. The
event's _error_ tells whether the sends failed to arrive.

## Listeners

If _fd_ is a listening TCP or unix socket, the library accepts its connections and attaches each
with _opts_. So *MUXQ_PAUSED* pauses each connection, and not the listener. A connection's first
event is *MUXQ_CONNECTED*, which carries the listener's token. No other event is delivered until
that one is finished. Later events carry the connection's file descriptor as their token, unless you
call *muxq_set_token*().

The listener is made non-blocking. Accepted descriptors are non-blocking and close-on-exec, and you
close each at its *MUXQ_CLOSED*. When descriptors, memory or sources run out, new clients wait in
the listen backlog, and the library tries again every 20 ms.

*muxq_pause*() and *muxq_resume*() stop and restart accepting. *muxq_shutdown*(), *muxq_detach*(3)
and *muxq_remove*(3) end the listener with *MUXQ_CLOSED*, and leave its connections running. None of
these closes the socket, so clients can still join its backlog. If the socket stops listening,
*MUXQ_CLOSED* is delivered with the error from *accept*(2).

## Socket options

Set socket options before attaching. An event has no room for ancillary data, and the engine does
not read the error queue, so a socket is refused if it has any of the options below.
*muxq_refused_option*() returns the name of the offending option, or NULL if there is none.

- Any socket: *SO_TIMESTAMP*, *SO_TIMESTAMPNS*, *SO_TIMESTAMPING*.
- TCP: *TCP_INQ*, *TCP_REPAIR*, *SO_WIFI_STATUS*, and *TLS_TX* without *TLS_RX*.
- Unix: *SO_PASSCRED*, *SO_PASSSEC*, *SO_PASSPIDFD*, *SO_INQ*.
- UDP: *UDP_GRO*, *UDP_CORK*, *IP_RECVERR*, *IPV6_RECVERR*, *SO_TXTIME*, *SO_WIFI_STATUS*, and any
  option that adds a control message to a datagram, except *IP_PKTINFO* and *IPV6_RECVPKTINFO*.

Attaching turns those last two on for UDP, sets *SO_RCVLOWAT* to 1 for TCP, and turns *SO_PEEK_OFF*
off for sequenced packets. The deadlines replace *SO_RCVTIMEO* and *SO_SNDTIMEO*. Other options work
as they do for an ordinary read or send. For example, an urgent byte is skipped unless the socket
has *SO_OOBINLINE*.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EBADF*, *-ENOTSOCK*, *-EPERM*
	_fd_ is not open, is not a socket, or has an unsupported address family.

*-EPROTONOSUPPORT*, *-ENOPROTOOPT*
	The socket uses another protocol, such as SCTP, MPTCP or raw IP, or has a refused option.

*-EPROTOTYPE*
	The framing does not suit the type of the socket.

*-EINVAL*
	A field is out of range, or belongs to another framing. _read_ahead_ was given with _tls_, a
	listener or a datagram socket. _tls_ was given for something other than a stream socket.
	_source_ is not attached, or is of a kind that the call does not accept.

*-EMSGSIZE*
	_length_ or _read_ahead_ is larger than half the pool.

*-EEXIST*
	The socket is already attached.

*-ENOSPC*, *-EDQUOT*
	The queue's _max_sources_, or one of the module's per-user limits, was reached.

*-ENOENT*
	_source_ has closed.

*-ENOTCONN*
	The source to pause or resume is still in its TLS handshake.

# SEE ALSO

*muxq_engine_start*(3), *muxq_finish*(3), *muxq_send*(3), *muxq_reframe*(3), *muxq_drain*(3),
*muxq_openssl*(3), *muxq_rdma_listen*(3), *muxq*(7)
