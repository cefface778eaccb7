// SPDX-License-Identifier: MIT
/* The endpoints of muxq_rdma.ko, and grants. */
#include <fcntl.h>
#include <muxq_rdma.h>
#include <muxq_rdma_abi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "regions.h"

#define RETRY_NS 200000

_Static_assert(sizeof(struct muxq_remote) == sizeof(struct muxq_place),
	       "it is passed on as it is");
_Static_assert(FLAG_BITS(MUXQ_REMOTE_READ) == MUXQ_GRANT_READ &&
		       FLAG_BITS(MUXQ_REMOTE_WRITE) == MUXQ_GRANT_WRITE,
	       "and so are these");

static int open_endpoint(unsigned long request,
			 const struct sockaddr_storage *address)
{
	int cancel = muxq_cancel_disable();
	int fd = muxq_result(open("/dev/muxq_rdma", O_RDWR | O_CLOEXEC));
	int err = fd < 0 ? 0 : muxq_result(ioctl(fd, request, address));

	if (err)
		close(fd);
	muxq_cancel_restore(cancel);
	return err ?: fd;
}

int muxq_rdma_listen(struct sockaddr_storage *address)
{
	return open_endpoint(MUXQ_IOC_RDMA_LISTEN, address);
}

int muxq_rdma_accept(int listener, struct sockaddr_storage *peer)
{
	struct sockaddr_storage unwanted;

	return muxq_result(
		ioctl(listener, MUXQ_IOC_RDMA_ACCEPT, peer ?: &unwanted));
}

int muxq_rdma_connect(const struct sockaddr_storage *addresses,
		      unsigned int count)
{
	static unsigned int calls;
	unsigned int first = add_fetch(&calls, 1);
	int fd = -EINVAL;

	for (unsigned int i = 0; fd < 0 && addresses && i < count; i++)
		fd = open_endpoint(MUXQ_IOC_RDMA_RESOLVE,
				   &addresses[(first + i) % count]);
	return fd;
}

/* The module does not wait for the connection, or for its device. */
static int call_patiently(struct muxq *q, unsigned long request,
			  struct muxq_grant *grant)
{
	const struct timespec pause = { .tv_nsec = RETRY_NS };
	int err = muxq_check_attached(q, grant->source);

	if (err || q->backend->id != MUXQ_BACKEND_KERNEL)
		return err ?: -EOPNOTSUPP;
	while ((err = muxq_result(ioctl(q->fd, request, grant))) == -EAGAIN)
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &pause, NULL);
	return err;
}

int muxq_rdma_grant(struct muxq *q, muxq_source source, void *memory,
		    size_t length, unsigned int access,
		    struct muxq_remote *remote)
{
	struct muxq_grant grant = { source, .memory.length = length,
				    .access = FLAG_BITS(access) };
	struct muxq_port *port;
	int err = muxq_port_of(q, &port);

	if (err || !remote || access & ~(MUXQ_REMOTE_READ | MUXQ_REMOTE_WRITE))
		return err ?: -EINVAL;
	if (length > UINT32_MAX)
		return -E2BIG;
	if (!muxq_find_region(port, memory, length, &grant.memory))
		return -EFAULT;
	err = call_patiently(q, MUXQ_IOC_GRANT, &grant);
	if (!err)
		*remote = (struct muxq_remote){ grant.place.address,
						.key = grant.place.key };
	return err;
}

int muxq_rdma_revoke(struct muxq *q, muxq_source source,
		     const struct muxq_remote *remote)
{
	struct muxq_grant grant = { .source = source };
	int err = muxq_check(q);

	if (err || !remote)
		return err ?: -EINVAL;
	grant.place.key = remote->key;
	return call_patiently(q, MUXQ_IOC_REVOKE, &grant);
}
