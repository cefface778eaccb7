/* SPDX-License-Identifier: MIT */
/* Tenants: cgroups with the cpu and cpuset controllers, named by their paths. */
#ifndef SELFTEST_TENANT_H
#define SELFTEST_TENANT_H

#include <stdint.h>
#include <sys/types.h>

#define TENANTS "/sys/fs/cgroup/"

void tenant_make(const char *tenant);
/* Kills what runs there first. It need not exist. */
void tenant_remove(const char *tenant);
/* Once all are removed: the tests are under no limits again. */
void tenants_end(void);
int tenant_open(const char *tenant, const char *file, int flags);
void tenant_write(const char *tenant, const char *file, const char *text);
long tenant_figure(const char *tenant, const char *file, const char *key);
/* Its CPU time in nanoseconds. */
int64_t tenant_usage(const char *tenant);
/* As fork(), with the child in the tenant's cgroup. */
pid_t tenant_fork(const char *tenant);
/* Starts a process there that computes for ever. */
pid_t tenant_spin(const char *tenant);

#endif
