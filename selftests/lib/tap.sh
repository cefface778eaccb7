# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Reporting from a test script, in the format of the kselftest harness.

tap_count=0
tap_failed=0

# Runs the rest of the arguments as the test named $1.
check() {
	local name=$1
	shift
	tap_count=$((tap_count + 1))
	if "$@"; then
		echo "ok $tap_count $name"
	else
		echo "not ok $tap_count $name"
		tap_failed=1
	fi
}

finish() {
	echo "1..$tap_count"
	exit "$tap_failed"
}
