/* SPDX-License-Identifier: MIT */
/* What processes have of the module. They may end at any moment. */
#ifndef MUXQCTL_PROCESS_H
#define MUXQCTL_PROCESS_H

#include <dirent.h>

#include "errors.h"

struct process {
	pid_t pid;
	uid_t uid;
	char *dir; /* in /proc, of a thread that is alive */
	char *name; /* printable */
	/* What it has mapped: its queues, and anything of the module's. */
	unsigned int queues, mappings;
};

/* A short file without its last newline, allocated; NULL on any failure. */
char *read_text(const char *format, ...) PRINTF(1);
/* The next entry that is a number, or -1. @dir may be NULL. */
int next_number(DIR *dir);
/* Visits the processes that we may trace, or only @pid if that is not 0. */
void each_process(pid_t pid,
		  void (*visit)(const struct process *process, void *arg),
		  void *arg);
/* Visits its fds that are the module's, until @visit returns false. */
void each_module_fd(const struct process *process,
		    bool (*visit)(int fd, void *arg), void *arg);

#endif
