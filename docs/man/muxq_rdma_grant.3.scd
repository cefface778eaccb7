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

*muxq_rdma_grant*() lets the peer of _source_, and nobody else, access a range of registered memory.
_access_ is *MUXQ_REMOTE_READ*, *MUXQ_REMOTE_WRITE* or both. The call waits until the connection is
established, and fills in \*_remote_, which the program then sends to the peer in a message. The
memory stays pinned and accessible until *muxq_rdma_revoke*() is called or the connection ends, even
after *muxq_unregister*(3).

*muxq_rdma_write*() writes _parts_ to the peer's memory, in order with the sends, and completes with
*MUXQ_SENT*. *muxq_rdma_read*() reads the peer's memory into registered memory, and completes with
*MUXQ_RECEIVED*. A send or a write starts only when all earlier reads have received their data.

To access memory at an offset within a grant, add the offset to the _address_ of the
*struct muxq_remote*. Any access outside a grant ends the connection. An operation that fails
reports a _length_ of 0, although some of its data may have been transferred.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EFAULT*
	The memory is not registered.

*-E2BIG*
	The grant covers more than 4,096 pages, or more than the device allows. Soft RoCE
	allows 512.

*-EDQUOT*
	The user has reached the module's _max_user_grants_, or the rdma cgroup has reached its
	_hca_object_ limit.

*-EOPNOTSUPP*
	The connection uses TCP or iWARP. A grant also fails if DMA is not coherent or goes through
	bounce buffers, as in a confidential guest. Grants do work behind an IOMMU.

# SEE ALSO

*muxq_rdma_listen*(3), *muxq_register*(3), *muxq_finish*(3), *muxq*(7)
