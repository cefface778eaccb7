muxq_add_cq(3)

# NAME

muxq_add_cq, muxq_poll_cq, muxq_add_cm, muxq_poll_cm - verbs objects as sources

# SYNOPSIS

```
#include <muxq_verbs.h>

int muxq_add_cq(struct muxq *q, struct ibv_cq *cq, uint64_t token,
                muxq_source *source);
int muxq_poll_cq(struct muxq *q, muxq_source source,
                 struct ibv_wc *wc, int max);
int muxq_add_cm(struct muxq *q, struct rdma_event_channel *channel,
                uint64_t token, muxq_source *source);
int muxq_poll_cm(struct rdma_event_channel *channel,
                 struct muxq_cm_event *event);
```

Build with *pkg-config --cflags --libs muxq-verbs*.

# DESCRIPTION

These are for queue pairs that the program makes with libibverbs. The library arms
CQs, reads and acknowledges events, and makes both kinds of channel non-blocking.

*muxq_add_cq*() adds a CQ that has a completion channel. It is delivered once at
first, and then whenever it may have completions. Destroy it when its token would
be freed: see *muxq_remove*(3).

*muxq_poll_cq*() takes up to _max_ completions from a claimed CQ. Use it instead of
*ibv_poll_cq*(3). The CQ is delivered again unless the last call before its release
returned fewer than _max_.

*muxq_add_cm*() adds a CM channel, which is delivered for as long as it has events.

*muxq_poll_cm*() copies one event with its private data, and acknowledges it. So the
event does not keep its *rdma_cm_id* alive. Destroy an id while owning the channel's
source, or under a lock that its owner holds.

# RETURN VALUE

The adds return 0, *muxq_poll_cq*() the number of completions, and *muxq_poll_cm*()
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
