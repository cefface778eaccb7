muxq_rdma_grant(3)

# NAME

muxq_rdma_grant, muxq_rdma_revoke, muxq_rdma_write, muxq_rdma_read - reach an RDMA peer's memory

# SYNOPSIS

```
#include <muxq_rdma.h>

int muxq_rdma_grant(struct muxq *q, muxq_source source, void *memory,
               size_t length, unsigned int access,
               struct muxq_remote *remote);
int muxq_rdma_revoke(struct muxq *q, muxq_source source,
               const struct muxq_remote *remote);
int muxq_rdma_write(struct muxq *q, muxq_source source,
               const struct iovec *parts, unsigned int count,
               const struct muxq_remote *to, unsigned int flags,
               uint64_t cookie);
int muxq_rdma_read(struct muxq *q, muxq_source source,
               const struct iovec *parts, unsigned int count,
               const struct muxq_remote *from, unsigned int flags,
               uint64_t cookie);
```

# DESCRIPTION

*muxq_rdma_grant*() opens registered memory to the peer of _source_ alone. _access_ is
*MUXQ_REMOTE_READ*, *MUXQ_REMOTE_WRITE* or both. It waits until the connection is
up, and fills \*_remote_, which the program then sends to the peer. The memory stays
pinned and open until *muxq_rdma_revoke*() or the end of the connection, even after
*muxq_unregister*(3).

*muxq_rdma_write*() writes _parts_ to the peer's memory, in order with the sends, and ends
with *MUXQ_SENT*. *muxq_rdma_read*() fills registered memory from the peer's, and ends
with *MUXQ_RECEIVED*. Add to the _address_ of a *struct muxq_remote* to reach further
in. Any access beyond a grant ends the connection.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EFAULT*
	The memory is not registered.

*-E2BIG*
	A grant covers more than 4,096 pages, or than the device allows.

*-EDQUOT*
	The user has the module's _max_user_grants_, or the rdma cgroup its _hca_object_.

*-EOPNOTSUPP*
	The connection is over TCP or iWARP, or DMA is not coherent or goes through
	bounce buffers.

# SEE ALSO

*muxq_rdma_listen*(3), *muxq_register*(3), *muxq_finish*(3), *muxq*(7)
