#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A guest is the kind of machine that it was asked to be, or its tests prove nothing.
# shellcheck disable=SC2317
set -u
. selftests/lib/tap.sh

is_iommu() {
	grep -qs '^DMA' /sys/kernel/iommu_groups/*/type
}

is_realtime() {
	[[ $(uname -v) = *PREEMPT_RT* ]]
}

timer_interrupts() {
	awk '$1 == "LOC:" { print $3 }' /proc/interrupts
}

# A tick would come 500 times.
is_tickless() (
	taskset -p 1 "$BASHPID" >/dev/null
	before=$(timer_interrupts)
	timeout 2 taskset 2 sh -c 'while :; do :; done'
	(($(timer_interrupts) - before < 250))
)

is_numa() {
	[[ $(</sys/devices/system/node/has_cpu) = 0-1 && $(</sys/devices/system/node/has_memory) = 0-1 ]]
}

is_newest() {
	dpkg --compare-versions "$(uname -r)" ge 7.3
}

is_core() {
	[[ -e /sys/kernel/muxq/events && ! -e /sys/kernel/muxq/engine_timeouts ]] &&
		! grep -qE ' muxq_(engine|sched)_ioctl' /proc/kallsyms
}

check "the machine is of the kind $GUEST_MACHINE" "is_$GUEST_MACHINE"
finish
