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

*muxq_add*() watches _fd_, which is anything that *epoll*(7) takes. It should be
non-blocking. Each of its events carries _token_.

The module itself watches IPv4, IPv6 and unix sockets, pipes and FIFOs, eventfds,
timerfds, RDMA completion and CM channels, and RDMA listeners. The library watches
other kinds for it, such as a terminal, a signalfd or an epoll descriptor. Their
events take system calls.

_events_ is any of *POLLIN*, *POLLPRI*, *POLLOUT*, *POLLRDHUP*, *POLLRDNORM*,
*POLLRDBAND*, *POLLWRNORM* and *POLLWRBAND*. *POLLERR* and *POLLHUP* always match.
Delivery is edge-triggered. With *MUXQ_LEVEL*, the source is also polled after
each release.

The handle is stored in \*_source_, unless that is NULL, before the first event
can be claimed. It is never 0, and is not used again.

*muxq_modify*() replaces a source's _events_. It drops queued events that they
exclude, and has the source delivered if it is ready.

After *muxq_remove*(), no wait claims the source. Closing a file descriptor does not
remove its source, and a pipe stays open until that is done.

# RETURN VALUE

0 or a negative errno. A call that fails changes nothing.

If the source is claimed, even by the caller, *muxq_remove*() returns *MUXQ_BUSY*,
and that claim's release returns *MUXQ_GONE*. The thread that gets 0 from the
remove, or *MUXQ_GONE* from the release, frees the token and closes the file
descriptor.

# ERRORS

*-EBADF*
	_fd_ is not open.

*-EPERM*
	_fd_ is one that epoll refuses too, such as a regular file or a directory.

*-EINVAL*
	_events_ has unknown bits, _fd_ is the queue's own, or the source to modify
	is a timer, a CQ or attached.

*-ELOOP*
	_fd_ is an epoll descriptor that leads back to the queue, or is nested too deep.

*-EEXIST*
	The queue has this file under this descriptor.

*-ENOSPC*
	The queue has _max_sources_.

*-EDQUOT*, *-EMLINK*
	The user has too many sources, or the file is already 1,024 of them.

*-ENOENT*
	_source_ has been removed.

# SEE ALSO

*muxq_wait*(3), *muxq_attach*(3), *muxq*(7)
