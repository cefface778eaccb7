/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_MODULE_H
#define MUXQCTL_MODULE_H

#include <muxq_sched_abi.h>

#include "errors.h"

#define DEVICE "/dev/muxq"
#define SYSFS "/sys/kernel/muxq"
#define NO_MODULE "the muxq module is not loaded"
#define NOT_ADMINISTRATOR \
	"only an administrator (CAP_SYS_ADMIN) may make that change"

bool module_is_loaded(void);
void need_module(void);
/* The file's one line, allocated, or NULL if there is no such file. */
char *read_line(const char *format, ...) PRINTF(1);
/* Returns false if there is no such file. */
bool read_number(uint64_t *value, const char *format, ...) PRINTF(2);
/* Of a directory such as "groups": sorted, and ending with NULL. */
char **names_in(const char *dir);
void free_names(char **names);
int open_device(void);
/* The same, for one who is about to change a setting. */
int open_to_configure(void);
/* A MUXQ_IOC_SET_*. Returns 0 or an errno other than EPERM. */
int configure(unsigned long command, const void *config);

#endif
