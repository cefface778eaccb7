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

*muxq_register*() pins writable memory that no file on a disk backs, so that the
engine can send from it and receive into it. A queue takes 1,024 regions of up to
16 GiB each. The epoll backend pins nothing.

*muxq_unregister*() takes back the region that starts at _memory_. Sends that were
given before go on, and keep the pages pinned.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EDQUOT*
	The user's processes together would pass *RLIMIT_MEMLOCK*.

*-EFAULT*
	The memory is missing, read-only or a file's.

*-EEXIST*, *-ENOSPC*
	It overlaps a region, or there are too many.

*-ENOENT*
	No region starts at _memory_.

# SEE ALSO

*muxq_send*(3), *muxq_rdma_grant*(3), *muxq*(7)
