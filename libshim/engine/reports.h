/* SPDX-License-Identifier: MIT */
/* Turning the engines' reports into events. */
#ifndef MUXQ_ENGINE_REPORTS_H
#define MUXQ_ENGINE_REPORTS_H

#include "port.h"

bool muxq_read_report(struct muxq *q, struct muxq_event *event);
struct muxq_event *muxq_read_messages(struct muxq *q, struct muxq_event *event,
				      const struct muxq_event *end);

#endif /* MUXQ_ENGINE_REPORTS_H */
