/* SPDX-License-Identifier: MIT */
/*
 * RDMA connections that muxq_rdma.ko owns. They come as fds, and muxq_attach()
 * makes each a stream like a TCP socket's. They need no libibverbs.
 */
#ifndef MUXQ_RDMA_H
#define MUXQ_RDMA_H

#include <muxq_engine.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Returns an fd that is readable when a peer asks to connect, and that can be a
 * source. A port of 0 in @address is replaced by a free one.
 */
int muxq_rdma_listen(struct sockaddr_storage *address);

/* Returns an fd to attach, or -EAGAIN. Closing it instead refuses the peer. */
int muxq_rdma_accept(int listener, struct sockaddr_storage *peer);

/*
 * Finds a route to one of a peer's @count addresses, taking them round-robin from
 * call to call, and returns an fd to attach. The attach starts to connect, and a
 * failure then comes as MUXQ_END.
 */
int muxq_rdma_connect(const struct sockaddr_storage *addresses,
		      unsigned int count);

#define MUXQ_REMOTE_READ (1U << 0 | 1U << 15)
#define MUXQ_REMOTE_WRITE (1U << 1 | 1U << 14)

/**
 * struct muxq_remote - memory that one peer may reach, in the host's byte order
 * @address: of its first byte, as the peer names it
 * @key: lets the peer in
 * @reserved: 0
 */
struct muxq_remote {
	uint64_t address;
	uint32_t key;
	uint32_t reserved;
};

/* Opens registered memory to the peer of @source, once a later send reaches it. */
int muxq_rdma_grant(struct muxq *q, muxq_source source, void *memory,
		    size_t length, unsigned int access,
		    struct muxq_remote *remote);

/* Once this returns 0, the peer can reach the memory no more. */
int muxq_rdma_revoke(struct muxq *q, muxq_source source,
		     const struct muxq_remote *remote);

/* Writes the parts to the peer's memory, with no copy. Ends with MUXQ_SENT. */
int muxq_rdma_write(struct muxq *q, muxq_source source,
		    const struct iovec *parts, unsigned int count,
		    const struct muxq_remote *to, unsigned int flags,
		    uint64_t cookie);

/* Fills registered memory from the peer's. Ends with MUXQ_RECEIVED. */
int muxq_rdma_read(struct muxq *q, muxq_source source,
		   const struct iovec *parts, unsigned int count,
		   const struct muxq_remote *from, unsigned int flags,
		   uint64_t cookie);

#ifdef __cplusplus
}
#endif

#endif /* MUXQ_RDMA_H */
