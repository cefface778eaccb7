/* SPDX-License-Identifier: MIT */
/* The first steps of each call that becomes an instruction. */
#ifndef MUXQ_ENGINE_DRAFT_H
#define MUXQ_ENGINE_DRAFT_H

#include "regions.h"
#include "rings.h"

static __always_inline void add_uncopied(struct muxq_draft *draft,
					 const void *memory, uint32_t length)
{
	draft->parts[draft->nr_parts++] = (struct muxq_part){
		.region = length ? MUXQ_REGION_PROCESS : MUXQ_REGION_MAPPING,
		.length = length,
		.offset = length ? (uintptr_t)memory : 0,
	};
	draft->uncopied += length;
}

/* For what the engine writes to, some time later. */
static inline int add_registered(struct muxq_port *port,
				 struct muxq_draft *draft,
				 const struct iovec *iov, unsigned int count)
{
	size_t left = MUXQ_TRANSFER_MAX;

	if (count > MUXQ_PARTS_MAX || (count && !iov))
		return -EINVAL;
	for (; count--; left -= iov++->iov_len) {
		struct muxq_part *part = &draft->parts[draft->nr_parts++];

		if (iov->iov_len > left)
			return -EMSGSIZE;
		*part = (struct muxq_part){ .length = iov->iov_len };
		if (iov->iov_len &&
		    !muxq_find_region(port, iov->iov_base, iov->iov_len, part))
			return -EFAULT;
	}
	return 0;
}

static __always_inline int begin(struct muxq *q, muxq_source source,
				 unsigned int bad_flags,
				 struct muxq_port **port,
				 struct muxq_link **link)
{
	int err = muxq_port_of(q, port);

	if (unlikely(err || bad_flags))
		return err ?: -EINVAL;
	err = muxq_check_attached(q, source);
	*link = muxq_link_of(q, source);
	/* Only a guessed handle can be that of an attach that has just begun. */
	if (unlikely(err || !*link))
		return err ?: -ENOENT;
	return unlikely(load_acquire(&(*link)->connecting)) ? -ENOTCONN : 0;
}

#endif /* MUXQ_ENGINE_DRAFT_H */
