/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_PROMETHEUS_H
#define MUXQCTL_PROMETHEUS_H

#include "tree.h"

void print_prometheus(json_object *snapshot);

#endif
