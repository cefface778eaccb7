muxq_rdma_listen(3)

# NAME

muxq_rdma_listen, muxq_rdma_accept, muxq_rdma_connect - make RDMA connections

# SYNOPSIS

```
#include <muxq_rdma.h>

int muxq_rdma_listen(struct sockaddr_storage *address);
int muxq_rdma_accept(int listener, struct sockaddr_storage *peer);
int muxq_rdma_connect(const struct sockaddr_storage *addresses,
                      unsigned int count);
```

# DESCRIPTION

These calls make connections that the *muxq_rdma* module manages. They return file descriptors that
are not sockets, and cannot be read or written directly. *muxq_attach*(3) turns a connection into a
byte stream like a TCP socket, on which you may send at once. The calls need no libibverbs, and do
not work on the epoll backend.

*muxq_rdma_listen*() listens at an IPv4 or IPv6 _address_. If the port is 0, a free port is chosen
and stored there. The wildcard address listens on every device. Add the descriptor to a queue with
*muxq_add*(3): it is readable while connection requests are waiting. Up to 1,024 requests can wait.
When a bond fails over, a listener at the bond's address moves to the new port. If it cannot do so
within 10 s, it reports *POLLERR*.

*muxq_rdma_accept*() takes one request, and stores the peer's address in \*_peer_ unless that is
NULL. Attaching the returned descriptor accepts the request, and closing it refuses the request.
A request on an adapter that the caller may not use is refused. The call then gives *-EAGAIN*, and
the listener is woken again if more requests wait. The accepting side can transmit as soon as it
receives anything from its peer, even if the last message of the handshake was lost.

*muxq_rdma_connect*() finds a route to one of a peer's _count_ addresses, allowing 4 s for each.
Successive calls use the addresses round-robin, which spreads connections over the peer's devices.
Attaching the returned descriptor starts the connection, and a failure is then delivered as
*MUXQ_END*.

*muxq_shutdown*(3) ends both directions once all data has reached the peer, which gets *MUXQ_END*
with no error. *muxq_remove*(3) disconnects at once.

# RETURN VALUE

A file descriptor, or a negative errno.

# ERRORS

*-ENOENT*, *-EACCES*
	_/dev/muxq_rdma_ is missing, or the user may not open it. *-EACCES* is also returned if the
	user cannot open _rdma_cm_ or the adapter's _uverbs_ node in _/dev/infiniband_.

*-EAGAIN*, *-ENETRESET*
	No request is waiting, or the listener could not move after a bond failed over.

*-EMFILE*
	The user has reached the module's _max_user_endpoints_.

When a connection fails, each pending operation completes once. The source gets *MUXQ_END* after the
data that had already arrived, unless it is paused. The event's _error_ is one of these:

*-ECONNREFUSED*, *-EHOSTUNREACH*
	Nobody accepted the request.

*-ECONNRESET*
	The peer disconnected, its process died, or the adapter failed the queue pair.

*-ETIMEDOUT*
	The peer's machine or the link is down. An idle connection sends a probe every 5 s, and
	gives up about 8 s later.

*-ENODEV*, *-ENETRESET*
	The device was removed, which does not wait for the application. Or a bond failed over to
	another port, and you should connect again.

*-EPROTO*, *-ETIME*, *-EACCES*
	The peer broke the wire protocol, the peer kept credits that had been recalled, or a read or
	a write went beyond a grant.

# SEE ALSO

*muxq_attach*(3), *muxq_rdma_grant*(3), *muxq_cq_add*(3), *muxq*(7)
