/* SPDX-License-Identifier: MIT */
/* The calls that say how a source receives, and how it ends. */
#ifndef MUXQ_ENGINE_CONTROL_H
#define MUXQ_ENGINE_CONTROL_H

#include "port.h"

int muxq_read_frame(const struct muxq_port *port, int type,
		    struct muxq_attach_opts *opts, struct muxq_frame *frame);
int muxq_check_frame(const struct muxq_port *port, int type,
		     const struct muxq_frame *frame);
int muxq_control(struct muxq *q, muxq_source source, enum muxq_op op,
		 unsigned int flags);
int muxq_cancel(struct muxq *q, muxq_source source);

#endif /* MUXQ_ENGINE_CONTROL_H */
