#!/bin/bash
# SPDX-License-Identifier: MIT
#
# An administrator follows docs/tomcat.md, with Debian's tomcat10 service as it is shipped.
# This changes the system that it runs on, so it is for the one that "boot" starts.
# shellcheck disable=SC2317
set -u -o pipefail
if ! grep -qsx muxq-test /run/systemd/container; then
	echo "run this through selftests/install/run" >&2
	exit 2
fi
. selftests/lib/tap.sh
settings=/etc/tomcat10/server.xml

# Restarts the service, and expects its front page, with the backend $1 in its log.
serves_on() {
	local run

	systemctl restart tomcat10 || return
	run=_SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID tomcat10)
	until journalctl -q "$run" | grep 'Server startup' >/dev/null; do
		systemctl is-active --quiet tomcat10 || return
		sleep 3
	done
	[ "$(journalctl -q "$run" | sed -n 's/.*runs on muxq, backend \[\(.*\)\]/\1/p')" = "$1" ] &&
		busybox wget -qO- http://127.0.0.1:8080/ | grep 'It works' >/dev/null
}

# With no kernel headers here, DKMS builds nothing.
install_packages() {
	dpkg --install build/deb/{libmuxq1,muxq-dkms,muxq-tomcat,muxq-tools}_*.deb >/tmp/output 2>&1
}

load_module() {
	insmod "build/kmod/6.12/muxq.ko" && udevadm settle
}

top_shows_the_queue() {
	muxqctl top --count 1 | tee /tmp/top | grep -w "$(systemctl show -P MainPID tomcat10)" |
		grep -qw java || ! sed 's/^/# /' /tmp/top
}

go_back() {
	cp /tmp/server.xml "$settings" && dpkg --purge muxq-tomcat >/tmp/output && serves_on ''
}

cp $settings /tmp
check "the packages install" install_packages
sed -i 's|<Connector port="8080" protocol="HTTP/1.1"|<Connector port="8080" protocol="org.muxq.tomcat.Http11MuxqProtocol"|' $settings
check "without the module, Tomcat runs on epoll" serves_on epoll
check "the module loads" load_module
check "with it, Tomcat runs on the module" serves_on kernel
check "muxqctl top shows its queue" top_shows_the_queue
check "it goes back to the NIO connector" go_back
finish
