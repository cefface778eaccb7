#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: guests.sh KERNEL
#
# Tests that start guests of their own: tools/vm/run itself, and larger set-ups.
# shellcheck disable=SC2016,SC2317
set -u
. selftests/lib/tap.sh

kernel=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Runs a guest with the rest of the arguments, and expects the exit status $1.
ends_with() {
	local expected=$1 status=0
	shift
	tools/vm/run --kernel "$kernel" "$@" >"$work/out" 2>"$work/err" || status=$?
	[ "$status" = "$expected" ] && return
	echo "# exit status $status"
	sed 's/^/# /' "$work/out" "$work/err"
	return 1
}

passes_everything_on() {
	ends_with 3 --cpus 3 --writable "$work" -- sh -c \
		'echo "$1 $(nproc)"; echo two >&2; echo three >"$2/file"; exit 3' - "o n'e" "$work" &&
		[ "$(cat "$work"/{out,err,file})" = $'o n\'e 3\ntwo\nthree' ]
}

a_warning_fails() {
	ends_with 125 -- sh -c 'echo "<4>WARNING: only a test" >/dev/kmsg' &&
		tail -n 1 "$work/err" | grep -q 'only a test'
}

a_panic_fails() {
	ends_with 125 -- sh -c 'echo c >/proc/sysrq-trigger'
}

a_hang_fails() {
	ends_with 124 --timeout 10 -- sleep 1000
}

# One CPU patches the scheduler while the other switches tasks.
survives_patching() {
	ends_with 0 --timeout 100 -- bash -c '
		yes | taskset 2 sh -c "dd bs=1 | dd bs=1" >/dev/null 2>&1 &
		taskset -p 1 $$
		for ((i = 0; SECONDS < 8; i++)); do
			echo $((i % 2)) >/proc/sys/kernel/sched_schedstats
		done'
}

has_cmpxchg16b_only_on_request() {
	ends_with 1 --no-module -- grep -qw cx16 /proc/cpuinfo &&
		ends_with 0 --no-module --cmpxchg16b -- grep -qw cx16 /proc/cpuinfo
}

# The server stops when the client's last request tells it to.
kv_serves_another_machine() {
	MUXQ_BACKEND=kernel ends_with 0 --rdma --peer '
		set -e
		until redis-cli -h $PEER_ADDR ping >/dev/null 2>&1; do sleep 0.2; done
		sleep 1
		build/bin/muxq-kv-client --requests 100 --size 20000 $PEER_ADDR
		redis-cli -h $PEER_ADDR set finished yes' -- bash -c '
		build/bin/muxq-kv --bind $GUEST_ADDR --rdma $GUEST_ADDR &
		until [ "$(redis-cli -h $GUEST_ADDR get finished 2>&1)" = yes ]; do sleep 1; done
		kill $! && wait $!' && grep -q '^peer: RDMA' "$work/out"
}

a_link_goes_down() {
	MUXQ_BACKEND=kernel ends_with 0 --rdma --cpus 1 --timeout 200 \
		--peer 'build/selftests/vm-link serve' -- build/selftests/vm-link ask
}

on_eight_cpus_in_two_nodes() {
	MUXQ_TEST_ONCE=1 ends_with 0 --cpus 8 --nodes 2 -- selftests/in-guest \
		'core-stress|module-(lanes|machine)' &&
		grep -q '^ok' "$work/out" && ! grep -B5 '^not ok' "$work/out"
}

# One kernel is enough for these.
if [ "$kernel" = 6.12 ]; then
	check "the contract holds on eight CPUs in two nodes" on_eight_cpus_in_two_nodes
	check "arguments, output, files and status pass through" passes_everything_on
	check "a kernel warning is a failure" a_warning_fails
	check "a panic is a failure" a_panic_fails
	check "a hang is a failure" a_hang_fails
	check "a guest has cmpxchg16b only on request" has_cmpxchg16b_only_on_request
fi
if [[ $kernel = 6.* ]]; then
	check "a guest survives patching its code" survives_patching
fi
check "RDMA crosses to another machine, and times out with its link" a_link_goes_down
# The last test has had two guests of each kernel talk.
if [ "$kernel" = 6.12 ]; then
	check "muxq-kv serves another machine over TCP and RDMA" kv_serves_another_machine
fi
finish
