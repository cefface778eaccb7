#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: siw.sh KERNEL
#
# RDMA over iWARP in software, which only the debug kernel has. It has no remote
# memory access. It needs a guest of its own: siw takes sk_callback_lock with
# softirqs on, so lockdep then blames any TCP listener that closes with a backlog.
# shellcheck disable=SC2016
[ "$1" = debug ] || exit 0

export MUXQ_BACKEND=kernel MUXQ_POLICY=auto MUXQ_TEST_THREADS=1
exec tools/vm/run --kernel debug --rdma -- bash -ec '
	ip link add eth1 up type dummy
	ip address add 203.0.113.1/24 dev eth1
	rdma link add siw0 type siw netdev eth1
	for name in failures peer streams; do
		GUEST_ADDR=203.0.113.1 RDMA_DRIVER=siw build/selftests/rdma-$name
	done'
