/* SPDX-License-Identifier: MIT */
/* Functions that must see a thread's own CPUs and policy, not a member's. */
#ifndef PRELOAD_LEAVE_H
#define PRELOAD_LEAVE_H

#include "next.h"
#include "thread.h"

#define LEAVE_THEN(symbol) (thread_leave(), NEXT(symbol))

#endif /* PRELOAD_LEAVE_H */
