#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: parallel.sh KERNEL
#
# The parallel programs give the same answers across two guests as on one thread.
# shellcheck disable=SC2016,SC2317
set -u
. selftests/lib/tap.sh

kernel=$1
problem='awk -v cities=60 -v seed=3 -f tools/programs/tsp/random.awk'
tsp='build/bin/muxq-tsp --no-guess /dev/stdin'
phold='build/bin/muxq-timewarp --processes 16 --remote 50 --end 20'

# Prints a script that runs both programs over both transports, with the options $1.
script() {
	echo "set -e; for transport in tcp rdma; do
		$problem | $tsp --transport \$transport $1
		$phold --transport \$transport $1
	done"
}

across_two_guests() {
	local expected found

	expected=$(MUXQ_BACKEND=epoll bash -c "$(script '--threads 1')") &&
		found=$(MUXQ_BACKEND=kernel tools/vm/run --kernel "$kernel" --rdma --cpus 1 \
			--timeout 120 --peer "$(script '--size 2 --rank 1 --leader $PEER_ADDR')" -- \
			bash -c "$(script '--size 2 --rank 0 --leader $GUEST_ADDR')") &&
		[[ $expected == length*digest* ]] && diff <(echo "$expected") <(echo "$found")
}

# One kernel is enough.
if [ "$kernel" = 6.12 ]; then
	check "the parallel programs span two guests, over TCP and RDMA" across_two_guests
fi
finish
