/* SPDX-License-Identifier: MIT */
#ifndef KV_COMMANDS_H
#define KV_COMMANDS_H

#include "reply.h"

/* Runs a request of one word or more. Returns false if it ends the session. */
bool command_run(const struct slice *argv, size_t argc, struct replies *out);

#endif
