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
problem='awk -v cities=60 -v seed=3 -f tools/examples/tsp/random.awk'
tsp='build/bin/muxq-tsp --no-guess /dev/stdin'
phold='build/bin/muxq-timewarp --processes 16 --remote 50 --end 20'

# Prints a script that runs both programs with the options $1.
both() {
	echo "set -e; $problem | $tsp $1; $phold $1"
}

across_two_guests() {
	local expected found

	expected=$(MUXQ_BACKEND=epoll bash -c "$(both '--threads 1')") &&
		found=$(MUXQ_BACKEND=kernel tools/vm/run --kernel "$kernel" --cpus 1 --timeout 120 \
			--peer "$(both '--size 2 --rank 1 --leader $PEER_ADDR')" -- \
			bash -c "$(both '--size 2 --rank 0 --leader $GUEST_ADDR')") &&
		[[ $expected == length*digest* ]] && diff <(echo "$expected") <(echo "$found")
}

# One kernel is enough.
[ "$kernel" != 6.12 ] || check "muxq-tsp and muxq-timewarp run across two guests" across_two_guests
finish
