#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: ofed.sh KERNEL
#
# Builds muxq_rdma.ko beside a stand-in for NVIDIA's OFED: a tree laid out as
# theirs is, with headers that leave a mark and with other symbol versions.
# shellcheck disable=SC2317,SC2016
[ "$1" = 6.12 ] || exit 0
. selftests/lib/tap.sh
PATH=$PATH:/usr/sbin:/sbin

kernel=$(tools/vm/kernel "$1")
release=$(<"$kernel/release")
work=$PWD/build/ofed
tree=$work/src/ofa_kernel/x86_64/$release

rm -rf "$work"
mkdir -p "$tree"/include/{linux,rdma,uapi} "$work/module"
cp -rs "$PWD"/{kmod,logic,uapi} "$work/module"
{ cat Kbuild && echo 'obj-m := $(MODULES)'; } >"$work/module/Kbuild"
echo '#define STAND_IN "ofed"' >"$tree/include/linux/compat-2.6.h"
cat >"$tree/include/rdma/ib_verbs.h" <<-'END'
	#pragma once
	#include_next <rdma/ib_verbs.h>
	#include <linux/module.h>
	MODULE_INFO(headers, STAND_IN);
END
grep -P '/(ib_core|rdma_cm)\t' "$kernel/build/Module.symvers" |
	sed 's/^0x[0-9a-f]*/0x0fed0fed/' >"$tree/Module.symvers"

# Only muxq_rdma.ko, to save time.
build() {
	KBUILD_EXTRA_SYMBOLS=$work/muxq.symvers MAKEFLAGS='' make -sj"$(nproc)" -C "$kernel/build" \
		M="$work/module" MODULES=muxq_rdma.o OFED_SRC="$work/src" "$@"
}

takes_their_headers_and_symbols() {
	make -s "module-$1" >&2 || return
	grep -P '/?muxq\t' "build/kmod/$1/Module.symvers" >"$work/muxq.symvers"
	build modules >&2 && modinfo -F headers "$work/module/muxq_rdma.ko" | grep -qx ofed &&
		[ "$(modprobe --dump-modversions "$work/module/muxq_rdma.ko" |
			grep -cP '^0x0fed0fed\t(ib_destroy_qp_user|rdma_listen)$')" = 2 ]
}

# Whether the object $1 is compiled with their headers, under the other arguments.
sees_them() {
	build MODULES='muxq.o muxq_rdma.o' "$@" >&2 || exit
	grep -q ofa_kernel "$work/module/${1%/*}/.${1##*/}.cmd"
}

only_where_they_apply() {
	local object=kmod/rdma/endpoint.o default=$work/src/ofa_kernel/default

	! sees_them kmod/engine/host.o && ! sees_them "$object" OFED_DIR= || return
	mv "$tree" "$default"
	echo KVERSION=5.15.0 >"$default/configure.mk.kernel"
	! sees_them "$object" || return
	echo "KVERSION=$release" >"$default/configure.mk.kernel"
	sees_them "$object" || return
	rm -r "$default/include"
	build "$object" 2>&1 | grep -q 'has no include/rdma/ib_verbs.h'
}

# The guest has the kernel's own ib_core, so there the two disagree.
doctor_names_the_mismatch() {
	tools/vm/run --kernel "$1" --rdma --timeout 120 -- bash -ec '
		printf "#!/bin/sh\nexec /sbin/modinfo -b %q \"\$@\"\n" "$0/root" >/run/bin/modinfo
		chmod +x /run/bin/modinfo
		doctor="$PWD/build/bin/muxqctl doctor"
		$doctor | grep "^rdma  *ok"
		rm /dev/infiniband/uverbs0
		$doctor | grep "cannot open /dev/infiniband/uverbs"
		rmmod muxq_rdma
		cd "${MUXQ_MODULE%/*}"
		$doctor | grep ^rdma && exit 1
		cd "$1/module"
		insmod muxq_rdma.ko 2>/dev/null && exit 1
		$doctor | grep "disagrees with ib_core about the version of [_a-z]"
	' "$kernel" "$work" | sed 's/^/# /'
	[ "${PIPESTATUS[0]}" = 0 ]
}

check "takes their headers and symbols" takes_their_headers_and_symbols "$1"
check "doctor names the mismatch" doctor_names_the_mismatch "$1"
check "only where they apply" only_where_they_apply
finish
