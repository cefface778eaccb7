/* SPDX-License-Identifier: MIT */
/* The process's team, whose fd the program may close or replace at any time. */
#ifndef PRELOAD_TEAM_H
#define PRELOAD_TEAM_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Gets the team that the environment asks for. Returns whether there is one. */
bool team_start(void);

/*
 * Returns an fd that was a team's just now, after getting a new team if need be,
 * or a negative errno. The caller must be in no team.
 */
int team_fd(void);

bool team_has_group(void);

/* Whether team_fd() may succeed later, after failing with @err. */
bool team_may_return(int err);

#pragma GCC visibility pop

#endif /* PRELOAD_TEAM_H */
