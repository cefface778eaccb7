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

*muxq_send*() sends up to 64 parts, and 1 GiB, as one message. Messages never mix,
those of one thread keep their order, and one that does not fit goes on by itself.
*muxq_send_to*() adds an address. *muxq_reply*() sends to the source or the sender
of _event_, and then finishes it.

A part in registered memory must stay unchanged until *MUXQ_SENT*. A part in a
message must not be written to, but the message may be finished at once. Parts in
other memory are copied at once, up to the source's _max_unsent_.

_flags_ is any of:

*MUXQ_MORE*
	Make no system call now: see *muxq_flush*(3).

*MUXQ_NOTIFY*
	Deliver *MUXQ_SENT*, with _cookie_, at the end of this send.

*MUXQ_ZEROCOPY*
	Lend the pages to TCP, and deliver *MUXQ_SENT* when they are back. Sends
	below 16 KiB, on other sockets and under TLS are copied all the same.

*MUXQ_PARTIAL*
	Only for *muxq_reply*(): leave the event unfinished, though its data is no
	longer the caller's. Under *MUXQ_IN_ORDER*, all the parts keep their message's
	place. To stream at the reader's pace, add *MUXQ_NOTIFY*, and send the next part
	at *MUXQ_SENT*, which comes even if the window is full.

*MUXQ_LAST*
	End the output after this send, with close_notify under TLS. The input goes on.

*MUXQ_FILE*
	The last part is a *struct muxq_file*, with the _fd_, _offset_ and _length_ of a
	range of a regular file, which is sent in its place. The range may have any
	length. The descriptor may be closed after the call, since the library holds a
	duplicate. The socket is made non-blocking. A file that shrinks meanwhile
	fails the stream with *-ENODATA*.

On a stream, a failure fails all later sends too, and leads to *MUXQ_END*. A
datagram that fails gives *MUXQ_SENT* with the error.

*muxq_receive*() fills registered memory with the next bytes of a stream, which then
make no messages, and ends with *MUXQ_RECEIVED*. To put a body where it belongs,
call it before finishing the header's message.

# RETURN VALUE

0 or a negative errno, and then nothing has changed. What only the engine can
judge, such as a source that has just closed, comes back as *MUXQ_REFUSED*.

# ERRORS

*-EFAULT*
	A part is NULL, or one to receive into is not registered.

*-EMSGSIZE*
	The parts are too long.

*-EALREADY*
	The event to reply to has been finished.

*-EOPNOTSUPP*
	The source to receive from has datagrams, or has a window of more than 1 and
	has not been paused since its attach. *MUXQ_PARTIAL* is given for datagrams, or
	*MUXQ_LAST* or *MUXQ_FILE* for what is no TCP or unix stream socket.

*-ENOBUFS*
	The partial replies that wait for an earlier message's would pass _max_unsent_.

*-ENOTCONN*
	The source is still in its TLS handshake.

*-EBADF*, *-ERANGE*, *-EMFILE*
	The file is not open, ends before the range does, or cannot be duplicated.

*-EINVAL*
	There are too many parts, or unknown flags. With *MUXQ_FILE*, the last part has
	another size, the file is not regular, or *MUXQ_ZEROCOPY* is given too.

# SEE ALSO

*muxq_attach*(3), *muxq_finish*(3), *muxq_reframe*(3), *muxq_register*(3), *muxq*(7)
