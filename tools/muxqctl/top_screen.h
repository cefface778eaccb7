/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_TOP_SCREEN_H
#define MUXQCTL_TOP_SCREEN_H

#include "top_frame.h"

/* Returns false if there is no terminal that will do. */
bool screen_open(void);
void screen_close(void);
void screen_draw(const struct frame *frame);
/* Returns after a key, a resize or @timeout_ms: false if it is time to quit. */
bool screen_wait(int timeout_ms);

#endif
