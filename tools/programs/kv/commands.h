/* SPDX-License-Identifier: MIT */
#ifndef KV_COMMANDS_H
#define KV_COMMANDS_H

#include "call.h"

/* Runs a request of one word or more. Returns false if it ends the session. */
bool command_run(struct caller *caller, const struct slice *argv, size_t argc,
		 struct replies *out);
void caller_free(struct caller *caller);

#endif
