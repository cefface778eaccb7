/* SPDX-License-Identifier: MIT */
#ifndef PARSERS_PEERS_H
#define PARSERS_PEERS_H

#include <stddef.h>
#include <stdint.h>

/* Runs one rank of a parallel program, with these arguments, against a script. */
void peers_play(const char *const *args, const uint8_t *script, size_t size);

#endif
