/* SPDX-License-Identifier: MIT */
/* The checks of muxqctl doctor, in its order. Each prints what it finds. */
#ifndef MUXQCTL_DOCTOR_CHECKS_H
#define MUXQCTL_DOCTOR_CHECKS_H

#include <stdbool.h>

/* Returns whether it is loaded. */
bool check_module(void);
/* Returns its fd, or -1. */
int check_device(void);
/* Returns 0, or the errno that muxq_open() would meet. */
int check_queue(int device);
void check_limits(void);
void check_rdma(void);
void check_unload(void);

#endif
