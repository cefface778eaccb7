/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_TAKER_H
#define _MUXQ_TAKER_H

#include <linux/types.h>

/* A publisher that is in a wait, and will claim up to @max entries as it leaves. */
struct muxq_taker {
	struct muxq_lane
		*lane; /* that it runs, or NULL if it takes shared entries */
	u32 max;
};

#define MUXQ_NO_TAKER ((struct muxq_taker){})

#endif /* _MUXQ_TAKER_H */
