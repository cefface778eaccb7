/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_CONFIG_H
#define MUXQCTL_CONFIG_H

#include "setting.h"

/* Messages from now on are about this line or, if it is 0, about the file. */
void blame(const struct config *config, unsigned int line);
/* With @all_shared, gangs in one slot get the same message, but are accepted. */
struct config config_read(const char *path, bool all_shared);

#endif
