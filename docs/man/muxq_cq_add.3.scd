muxq_cq_add(3)

# NAME

muxq_cq_add, muxq_cq_poll, muxq_cm_add, muxq_cm_poll - verbs objects as sources

# SYNOPSIS

```
#include <muxq_verbs.h>

int muxq_cq_add(struct muxq *q, struct ibv_cq *cq, uint64_t token,
                muxq_source *source);
int muxq_cq_poll(struct muxq *q, muxq_source source,
                 struct ibv_wc *wc, int max);
int muxq_cm_add(struct muxq *q, struct rdma_event_channel *channel,
                uint64_t token, muxq_source *source);
int muxq_cm_poll(struct rdma_event_channel *channel,
                 struct muxq_cm_event *event);
```

Build with *pkg-config --cflags --libs muxq-verbs*.

# DESCRIPTION

These are for queue pairs that the program makes with libibverbs. The library arms
CQs, reads and acknowledges events, and makes both kinds of channel non-blocking.

*muxq_cq_add*() adds a CQ that has a completion channel. It is delivered once at
first, and then whenever it may have completions. Destroy it when its token would
be freed: see *muxq_remove*(3).

*muxq_cq_poll*() takes up to _max_ completions from a claimed CQ. Use it instead of
*ibv_poll_cq*(3). The CQ is delivered again unless the last call before its release
returned fewer than _max_.

*muxq_cm_add*() adds a CM channel, which is delivered for as long as it has events.

*muxq_cm_poll*() copies one event with its private data, and acknowledges it. So the
event does not keep its *rdma_cm_id* alive. Destroy an id while owning the channel's
source, or under a lock that its owner holds.

# RETURN VALUE

The adds return 0, *muxq_cq_poll*() the number of completions, and *muxq_cm_poll*()
1, or 0 if there is no event. Failures are negative errno values.

# ERRORS

*-EINVAL*
	The CQ has no channel, or _max_ is not positive.

*-EBUSY*
	The CQ's channel serves another queue.

*-EEXIST*
	The CQ is a source already.

*-EIO*
	Polling the CQ failed.

# SEE ALSO

*muxq_add*(3), *muxq_rdma_listen*(3), *muxq*(7)
