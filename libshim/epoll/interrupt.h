/* SPDX-License-Identifier: MIT */
/*
 * Telling a signal handler from a stop.
 *
 * epoll_wait() also fails with EINTR after SIGSTOP and SIGCONT, the freezer or a
 * debugger, where other waits go on. ppoll() on the epoll fd would go on, but wakes
 * every sleeper for each event.
 *
 * So each wait has a new number in an argument that the kernel ignores. To run a
 * handler, the kernel saves all registers: just below the stack pointer, or at the
 * top of the alternate stack. A stop saves nothing there.
 */
#ifndef MUXQ_EPOLL_INTERRUPT_H
#define MUXQ_EPOLL_INTERRUPT_H

#include <stdbool.h>

long muxq_wait_mark(void);
bool muxq_handler_ran(long mark);

#endif /* MUXQ_EPOLL_INTERRUPT_H */
