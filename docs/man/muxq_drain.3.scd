muxq_drain(3)

# NAME

muxq_drain, muxq_detach - end a source between requests, or take its socket back

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_drain(struct muxq *q, muxq_source source);
int muxq_detach(struct muxq *q, muxq_source source);
```

# DESCRIPTION

*muxq_drain*() ends a source's input between two requests, for a graceful stop. The source still
delivers up to 8 MiB of input that had already arrived, and then the rest of the last request in
that input, including its body. Then it gets *MUXQ_END* with no error, and the program shuts it down
as usual. If a request consists of several messages, mark them with the *MUXQ_PARTIAL* flag of
*muxq_reframe*(3).

An idle source gets *MUXQ_END* at once, and a paused source only after it is resumed. A drain has no
deadline of its own.

Draining a listener stops it accepting, cancels TLS handshakes in progress, and drains its
connections. The listener gets *MUXQ_CLOSED* once they have all closed. The socket itself listens
until the program closes it or shuts it down.

*muxq_detach*() takes a socket back from the engine without losing a byte, for example for STARTTLS
or to hand it to other code. Call it before finishing the last message that you want. Messages that
are already in the queue are still delivered. Any further bytes that the engine had read follow as
*MUXQ_BODY* events.

*MUXQ_CLOSED* arrives once the socket has accepted all pending sends. The connection stays open, so
keep the file descriptor. To attach it again, to any queue, pass the bytes from the *MUXQ_BODY*
events to *muxq_attach*(3) as _read_ahead_.

After *MUXQ_END*, no bytes are given back, unless the error was *-EIO* from kernel TLS. Detaching a
listener is the same as calling *muxq_shutdown*(3) on it.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EINVAL*, *-ENOENT*
	The source is not attached, or has closed.

*-EOPNOTSUPP*
	The source to detach is an RDMA connection, or its TLS runs in the library.

*-ENOTCONN*
	The source to detach is still in its TLS handshake.

# SEE ALSO

*muxq_attach*(3), *muxq_reframe*(3), *muxq_openssl*(3), *muxq*(7)
