muxq_register(3)

# NAME

muxq_register, muxq_unregister - let the engine use memory

# SYNOPSIS

```
#include <muxq_engine.h>

int muxq_register(struct muxq *q, void *memory, size_t length);
int muxq_unregister(struct muxq *q, void *memory);
```

# DESCRIPTION

*muxq_register*() pins a region of memory, so that the engine can send from it and receive into it
directly. The memory must be writable, and must not be backed by a file on disk. A queue can have
1,024 regions of up to 16 GiB each. The epoll backend does not pin the memory.

*muxq_unregister*() unregisters the region that starts at _memory_. Sends that were submitted
earlier continue, and keep their pages pinned.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EDQUOT*
	The user's processes together would exceed *RLIMIT_MEMLOCK* (*ulimit -l*).

*-EFAULT*
	The memory is not mapped, is read-only, or is backed by a file.

*-EEXIST*, *-ENOSPC*
	The memory overlaps a registered region, or the queue has too many regions.

*-ENOENT*
	No region starts at _memory_.

# SEE ALSO

*muxq_send*(3), *muxq_rdma_grant*(3), *muxq*(7)
