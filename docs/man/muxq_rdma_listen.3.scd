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

These make connections that the module *muxq_rdma* owns. *muxq_attach*(3) turns
each into a stream like a TCP socket's, and it may be sent to at once. They need no
libibverbs, and have no epoll backend.

*muxq_rdma_listen*() listens at an IPv4 or IPv6 _address_, and fills in a port of 0.
Add its descriptor with *muxq_add*(3): it is readable while requests wait.

*muxq_rdma_accept*() takes a request, and stores its address in \*_peer_ unless that
is NULL. Attaching the descriptor accepts the request, and closing it refuses. It
refuses and passes over requests on an adapter that is closed to the caller.

*muxq_rdma_connect*() finds a route to one of a peer's _count_ addresses, within
4 s for each. Calls take the addresses in turn. Attaching the descriptor connects,
and a failure then comes as *MUXQ_END*.

# RETURN VALUE

A file descriptor, or a negative errno.

# ERRORS

*-ENOENT*, *-EACCES*
	_/dev/muxq_rdma_ is missing, or closed to the user. *-EACCES* also means that the
	user cannot open _rdma_cm_ or the adapter's _uverbs_ node in _/dev/infiniband_.

*-EAGAIN*
	No request is waiting.

*-EMFILE*
	The user has the module's _max_user_endpoints_.

*MUXQ_END* can carry these:

*-ECONNREFUSED*, *-EHOSTUNREACH*
	Nobody took the request.

*-ECONNRESET*, *-ETIMEDOUT*, *-ENODEV*
	The peer disconnected, its machine or the link is down, or the device was
	removed.

*-ENETRESET*
	A bond failed over to another port. Connect again.

*-EPROTO*, *-ETIME*, *-EACCES*
	The peer broke the protocol or kept recalled credits, or a read or a write
	went beyond a grant.

# SEE ALSO

*muxq_attach*(3), *muxq_rdma_grant*(3), *muxq_cq_add*(3), *muxq*(7)
