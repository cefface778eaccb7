muxq_post(3)

# NAME

muxq_post - queue an event that has no source

# SYNOPSIS

```
#include <muxq.h>

int muxq_post(struct muxq *q, uint64_t token, uint64_t value);
```

# DESCRIPTION

*muxq_post*() queues an event for one worker. The event has the given _token_ and _value_,
*MUXQ_POSTED* in _events_, and a _source_ of 0. It does not need to be finished. Events that are
posted to one queue are delivered in order. A worker may post to another queue, to form a pipeline.

# RETURN VALUE

0 or a negative errno.

# ERRORS

*-EAGAIN*
	The queue has _max_posts_ unclaimed posted events, or the user has too many over all queues.

# SEE ALSO

*muxq_open*(3), *muxq_wait*(3), *muxq*(7)
