/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_INSPECT_H
#define _MUXQ_INSPECT_H

#include <linux/seq_file.h>

#include "source.h"

void muxq_queue_show(struct muxq_queue *q, struct seq_file *m);
void muxq_describe_socket(struct socket *sock, struct muxq_source_info *info);
int muxq_list_sources(struct muxq_queue *q, const struct cred *opener,
		      const struct muxq_listing *listing);

#endif /* _MUXQ_INSPECT_H */
