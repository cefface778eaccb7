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

*muxq_drain*() ends the input between two requests. The source still delivers what had
arrived, up to 8 MiB, and the rest of the request in which that ends, with its body.
Then it gets *MUXQ_END* with no error, and the program shuts it down as usual. A
paused source gets that only after its resume. A drain has no deadline of its own.

A listener that is drained stops accepting, drains its connections, and gives
*MUXQ_CLOSED* once they have all closed. TLS handshakes under way are cancelled. The
socket still listens until it is closed or shut down.

*muxq_detach*() takes a socket back with no byte lost. Call it before finishing the
last message that is wanted. Messages that are already in the queue still come. What
the engine had read beyond them follows as *MUXQ_BODY*. *MUXQ_CLOSED* comes once the
socket has taken all sends, and the connection goes on. To attach it again, pass
those bytes as _read_ahead_ to *muxq_attach*(3).

After *MUXQ_END* there are no bytes to give back, unless it had *-EIO* from kernel TLS.
For a listener, a detach is the same as *muxq_shutdown*(3).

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
