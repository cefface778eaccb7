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

These calls are for queue pairs that the program creates with libibverbs. They are in a separate
library (*-lmuxq_verbs -lmuxq*), so that libmuxq needs only libc. The library makes both kinds of
channel non-blocking, arms each completion queue (CQ), polls it again after arming, and reads and
acknowledges the channels' events. The calls have been tested only on soft RoCE.

*muxq_cq_add*() adds a CQ that has a completion channel. The CQ is delivered once at the start, and
then whenever it may have completions. Several CQs may share a channel if they are in the same
queue. Destroy a CQ at the point where you would free its token: see *muxq_remove*(3). No
acknowledgement is outstanding then, so destroying it does not block.

*muxq_cq_poll*() takes up to _max_ completions from a claimed CQ. Use it instead of
*ibv_poll_cq*(3). After its release the CQ is delivered again, unless the last call returned fewer
than _max_ completions.

*muxq_cm_add*() adds a connection manager (CM) channel, which is delivered for as long as it has
events.

*muxq_cm_poll*() copies one CM event with its private data, and acknowledges it at once. The event
therefore does not keep its *rdma_cm_id* alive. Destroy an id only while you have the channel's
source claimed, or under a lock that the claiming worker also holds.

# RETURN VALUE

*muxq_cq_add*() and *muxq_cm_add*() return 0. *muxq_cq_poll*() returns the number of completions.
*muxq_cm_poll*() returns 1, or 0 if there is no event. Failures are negative errno values.

# ERRORS

*-EINVAL*
	The CQ has no channel, or _max_ is not positive.

*-EBUSY*
	The CQ's channel is in use by another queue.

*-EEXIST*
	The CQ is already a source.

*-EIO*
	Polling the CQ failed.

# SEE ALSO

*muxq_add*(3), *muxq_rdma_listen*(3), *muxq*(7)
