/* SPDX-License-Identifier: MIT */
/* The checks of muxqctl doctor. Each prints what it finds. */
#ifndef MUXQCTL_DOCTOR_H
#define MUXQCTL_DOCTOR_H

#include "muxqctl.h"

/* Starts a command of kmod's. Those are in sbin, which a user's PATH lacks. */
#define SBIN "PATH=$PATH:/usr/sbin:/sbin; exec 2>/dev/null; "

enum verdict {
	FINE,
	NOTE,
	PROBLEM,
};

/* doctor.c */
void report(const char *check, enum verdict verdict, const char *format, ...)
	PRINTF(3);
/* Another line of the last report. */
void detail(const char *format, ...) PRINTF(1);
bool in_container(void);

/* doctor_module.c */
/* The first line that a fixed command prints, or NULL if that is empty. */
char *output_of(const char *command);
/* Returns whether it is loaded. */
bool check_module(void);

/* doctor_device.c: returns its fd, or -1. */
int check_device(void);

/* doctor_limits.c */
/* Returns 0, or the errno that muxq_open() would meet. */
int check_queue(int device);
void check_limits(void);

/* doctor_rdma.c */
void check_rdma(void);

/* doctor_unload.c */
void check_unload(void);

#endif /* MUXQCTL_DOCTOR_H */
