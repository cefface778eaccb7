# SPDX-License-Identifier: MIT
#
#   make test-models   check the models, and that each fails without a step
#   make test-parsers  fuzz the programs' parsers; FUZZ_SECONDS=N runs for longer
#   make test-arm64    the selftests in arm64 guests, with 4K and 16K pages
#   make test-machines   the selftests that matter on each kind of machine
#   make check-machines  only compile the modules for their kernels
#   make test-readme     the README's commands, in a clean Debian 12 and 13
#   make report          the safe tests and the benchmarks, on this machine's module

.PHONY: test-models test-parsers test-arm64 selftests-arm64 test-machines check-machines \
	test-readme report

test-machines:
	tools/packages build guest
	$(MAKE) $(JOBS) selftests
	selftests/run iommu realtime tickless numa newest core

# The other machines have the kernels of "make test".
check-machines:
	tools/packages build guest
	$(MAKE) module-rt module-newest W=1 KCFLAGS=-Werror

test-readme:
	tools/packages debian-root
	selftests/install/clean-root bookworm trixie

REPORT ?= build/report.txt

# The tests' harness is part of the kernel's source, which only Debian's apt gives us.
report:
	test -c /dev/muxq || { echo "Load the module first: sudo modprobe muxq" >&2; exit 1; }
	tools/packages build
	$(MAKE) $(JOBS) build/bin/muxq-bench build/bin/muxqctl
	$(if $(LINUX_SOURCE),ln -sfn "$(abspath $(LINUX_SOURCE))" build/devtools)
	if [ -e build/devtools ] || grep -qx ID=debian /etc/os-release; then \
		$(MAKE) $(JOBS) $(filter $(addprefix build/selftests/,core-% engine-% rdma-%),$(SELFTESTS)); \
	fi
	selftests/hardware/report "$(REPORT)"

test-models:
	tools/packages build models
	selftests/models/check

# The parsers. selftests/parsers/program.h says why their objects are edited.

FUZZERS := $(addprefix build/parsers/,kv tsplib tsp timewarp)
FUZZ_CFLAGS := -std=gnu11 -D_GNU_SOURCE -MMD -MP -gline-tables-only -Wall -Werror \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	-Ilibshim/include -Itools/programs
FUZZ_EDITS := $(foreach s,data bss,--rename-section .$(s)=program_$(s)) \
	$(foreach f,main exit errx calloc free mmap,--redefine-sym $(f)=program_$(f))
FUZZ_IGNORED := $(foreach f,backend close engine_start finish offload post register \
	release stop,-Wl,--defsym=muxq_$(f)=peers_ignore)

fuzzed = $(patsubst %.c,build/obj/fuzzed/%.o,$(wildcard $(1)))
FUZZ_RANK := $(filter-out %/transport.o,$(call fuzzed,$(CLUSTER))) \
	$(call fuzzed,selftests/parsers/peers.c selftests/parsers/program.c)

# Their loops would take most of the time, and compare nothing from outside.
$(call fuzzed,tools/programs/tsp/bound.c selftests/parsers/program.c): \
	FUZZ_CFLAGS += -O2 -fno-sanitize-coverage=trace-cmp,stack-depth

build/obj/fuzzed/%.o: %.c selftests/verification.mk
	mkdir -p $(@D)
	clang $(FUZZ_CFLAGS) -c -o $@ $<
	$(if $(filter-out selftests/% $(KV)/%,$<),objcopy $(FUZZ_EDITS) $@)

build/parsers/kv: $(call fuzzed,$(patsubst %,$(KV)/%.c,buffer commands connection \
	keys reply request store transaction))
build/parsers/tsplib build/parsers/tsp: $(call fuzzed,tools/programs/tsp/*.c) $(FUZZ_RANK)
build/parsers/timewarp: $(call fuzzed,tools/programs/timewarp/*.c) $(FUZZ_RANK)

$(FUZZERS): build/parsers/%: build/obj/fuzzed/selftests/parsers/%.o
	mkdir -p $(@D)
	clang $(FUZZ_CFLAGS) -o $@ $^ $(if $(filter kv,$*),-lxxhash,$(FUZZ_IGNORED))

test-parsers:
	tools/packages build parsers
	$(MAKE) $(JOBS) $(FUZZERS)
	selftests/parsers/run

# arm64. A tree of links gives the ordinary rules a build directory of their own.

ARM64_SELFTESTS := $(filter $(addprefix build/selftests/,core-% engine-% rdma-% verbs-%),$(SELFTESTS))
# These need the mock adapter, the mounts and the programs of a full guest.
ARM64_SELFTESTS := $(filter-out %-access %-adapter %-cgroups,$(ARM64_SELFTESTS))

selftests-arm64: | build/devtools
	mkdir -p build/arm64/build
	cp -rsf $(addprefix "$(CURDIR)"/,$(filter-out build,$(wildcard *))) build/arm64
	ln -sfn ../../devtools build/arm64/build/devtools
	root=$$(tools/vm/kernel arm64-root)/root && \
	$(MAKE) $(JOBS) -C build/arm64 CC="aarch64-linux-gnu-gcc --sysroot=$$root" \
		$(ARM64_SELFTESTS)

test-arm64:
	tools/packages build guest arm64
	$(MAKE) selftests-arm64
	selftests/run arm64 arm64-16k
