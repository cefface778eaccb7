muxq_add(3)

# NAME

muxq_add, muxq_modify, muxq_remove - manage the sources of a queue

# SYNOPSIS

```
#include <muxq.h>

int muxq_add(struct muxq *q, int fd, uint32_t events,
             uint64_t token, muxq_source *source);
int muxq_modify(struct muxq *q, muxq_source source,
                uint32_t events);
int muxq_remove(struct muxq *q, muxq_source source);
```

# DESCRIPTION

*muxq_add*() makes _fd_ a source of the queue. _fd_ can be anything that *epoll*(7) accepts, and
should be non-blocking. Each event of the source carries _token_.

_events_ is a mask of *POLLIN*, *POLLPRI*, *POLLOUT*, *POLLRDHUP*, *POLLRDNORM*, *POLLRDBAND*,
*POLLWRNORM* and *POLLWRBAND*. *POLLERR* and *POLLHUP* are always reported. Delivery is
edge-triggered. If _events_ includes *MUXQ_LEVEL*, the source is also polled after each release, and
is delivered again if it is still ready.

Unless _source_ is NULL, the source's handle is stored there before the first event can be claimed.
_source_ may therefore point into the object that _token_ refers to. A handle is never 0, and is
never reused.

The module itself watches IPv4, IPv6 and unix sockets (including listeners), pipes, FIFOs, eventfds,
timerfds, RDMA completion and CM channels, and RDMA listeners. The library watches all other kinds
with epoll, such as inotify, a pidfd, a signalfd, a terminal, netlink, an epoll descriptor or
another queue's *muxq_fd*(3). These behave the same, but their events cost system calls.

*muxq_modify*() replaces a source's mask. Queued events that the new mask excludes are dropped, and
the source is delivered if it is ready.

*muxq_remove*() removes a source, after which no wait claims it. Closing a file descriptor does not
remove its source, and a pipe stays open until its source is removed.

# RETURN VALUE

0 or a negative errno. A call that fails changes nothing.

If the source is claimed, even by the caller, *muxq_remove*() returns *MUXQ_BUSY*, and the release
of that claim returns *MUXQ_GONE*. The thread that gets 0 from *muxq_remove*(), or *MUXQ_GONE* from
the release, frees the token and closes the file descriptor.

# ERRORS

*-EBADF*
	_fd_ is not open.

*-EPERM*
	_fd_ is of a kind that epoll also refuses, such as a regular file, a directory or
	_/dev/null_.

*-EINVAL*
	_events_ has unknown bits, or _fd_ is the queue's own descriptor. For *muxq_modify*(), the
	source is a timer, an RDMA completion queue, or attached to the engine.

*-ELOOP*
	_fd_ is an epoll descriptor that leads back to the queue, or is nested too deeply.

*-EEXIST*
	The queue already has this file under this descriptor. A duplicate of the descriptor can be
	added as a separate source.

*-ENOSPC*
	The queue already has _max_sources_ sources.

*-EDQUOT*, *-EMLINK*
	The user has too many sources, or this file has already been added 1,024 times.

*-ENOENT*
	_source_ has been removed.

# SEE ALSO

*muxq_wait*(3), *muxq_attach*(3), *muxq*(7)
