/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_WATCH_H
#define _MUXQ_WATCH_H

#include "source.h"

void muxq_watch_allow(const struct file_operations *fops);
bool muxq_can_hold_socket(struct file *file, struct socket *sock);
int muxq_watch_prepare(struct muxq_source *src, struct file *file);
int muxq_watch_check(struct muxq_source *src);
void muxq_watch_start(struct muxq_source *src);
void muxq_watch_sync(struct muxq_source *src);
void muxq_watch_stop(struct muxq_source *src);
void muxq_watch_release(struct muxq_source *src);

#endif /* _MUXQ_WATCH_H */
