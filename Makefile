# SPDX-License-Identifier: MIT
#
#   make [KDIR=DIR]   the modules for the running kernel, the libraries, the tools
#   make module       only the modules
#   make lib          only libmuxq, which needs nothing but libc
#   make tomcat       the connector for Tomcat: see connectors/connectors.mk
#   make install      see tools/install/install.mk, also for "make deb"
#   make demo         muxq beside epoll and io_uring, measured in a guest
#   make demo-launchers  MPI jobs alternate on two guests, under mpirun and srun
#   make test         the selftests, in guests of both stock kernels
#   make test-part P=core  one part of them, once
#   make test-debug   the same under KASAN, lockdep and kmemleak
#   make test-kcsan   and under KCSAN
#   make check-docs   the headers and the docs' examples compile as C and C++
#   make test-machines  the same on other kinds of machine: see selftests/verification.mk
#   make report       tests and benchmarks on this machine, whose module is loaded
#   make soak         under KASAN, fail every allocation, and load and unload 100 times
#   make fuzz [MINUTES=60]  fuzz the modules on that kernel
#   make bench B=NAME one benchmark, with its peers
#   make lint         checkpatch, clang-format, checkstyle, shellcheck, sparse
#   make format       apply clang-format

MAKEFLAGS += --no-print-directory
KDIR ?= /lib/modules/$(shell uname -r)/build
JOBS := $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wmissing-prototypes
ALL_CFLAGS = -std=gnu11 -D_GNU_SOURCE -pthread -MMD -MP $(WARNINGS) \
	-Iuapi -Ilibshim/include $(OWN_CFLAGS) $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Lbuild/lib $(LDFLAGS)
VERBS_LIBS := -lrdmacm -libverbs

objects = $(patsubst %.c,build/obj/%.o,$(wildcard $(1)))
link = mkdir -p $(@D) && $(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) \
	-Wl,--as-needed,-rpath,'$$ORIGIN/../lib' $(1)

ifeq ($(V),)
.SILENT:
endif
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all module lib user selftests demo demo-launchers test test-part test-debug \
	test-kcsan check-docs soak bench lint format clean

all: user module

build/obj/%.o: %.c Makefile
	echo "  CC      $<"
	mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -c -o $@ $<

-include $(shell find build/obj -name '*.d' 2>/dev/null)

# The module. Each kernel has its own tree of links, and so its own objects.

define kbuild # name, kernel directory
	mkdir -p build/kmod/$(1)
	find build/kmod/$(1) -xtype l -delete
	cp -rsf $(addprefix "$(CURDIR)"/,Kbuild kmod logic uapi) build/kmod/$(1)
	$(MAKE) $(JOBS) -C "$(2)" M="$(CURDIR)/build/kmod/$(1)" modules
endef

module:
	test -e "$(KDIR)/Makefile" || { echo "No kernel headers in $(KDIR):" \
		"install linux-headers-$$(uname -r), or set KDIR." >&2; exit 1; }
	+$(call kbuild,host,$(KDIR))
	cp build/kmod/host/*.ko .

# For a guest: module-6.1, module-6.12, module-debug and so on.
module-%:
	tools/vm/kernel $* >/dev/null
	mkdir -p build/kmod/$*
	cp -rsf "$(CURDIR)"/selftests/rdma/mock build/kmod/$*
	+$(call kbuild,$*,$$(tools/vm/kernel $*)/build)

module-core: export CONFIG_MUXQ_CORE_ONLY := y
module-core:
	+$(call kbuild,core,$$(tools/vm/kernel 6.12)/build)

module-debug: export MUXQ_INSTRUMENT := y

retranslate-%:
	mkdir -p build/retranslate/$*
	cp -sf "$(CURDIR)"/tools/vm/retranslate/* build/retranslate/$*
	$(MAKE) -C "$$(tools/vm/kernel $*)/build" M="$(CURDIR)/build/retranslate/$*" modules

# The libraries

LIB := build/lib/libmuxq.so
VERBS_LIB := build/lib/libmuxq_verbs.so

# The epoll backend compiles the engine's logic, on a host of its own.
build/obj/libshim/%.o build/obj/logic/%.o: OWN_CFLAGS := -fPIC \
	-fno-semantic-interposition -fno-strict-aliasing -Ilibshim -Ilibshim/epoll -I.

# Lazy binding would write over the stack that libshim/epoll/interrupt.c reads.
shared = $(call link,-shared -Wl$(comma)-soname=$(@F) \
	-Wl$(comma)-z$(comma)defs$(comma)-z$(comma)nodelete$(comma)-z$(comma)now \
	-Wl$(comma)--version-script=$(filter %.map,$^) $(1))
comma := ,

$(LIB).1: $(call objects,libshim/*.c libshim/engine/*.c libshim/epoll/*.c \
		libshim/epoll/engine/*.c libshim/kernel/*.c logic/*.c) \
		libshim/libmuxq.map
	$(call shared)

$(VERBS_LIB).1: $(call objects,libshim/verbs/*.c) \
		libshim/verbs/libmuxq_verbs.map $(LIB)
	$(call shared,-lmuxq $(VERBS_LIBS))

%.so: %.so.1
	ln -sf $(<F) $@

lib: $(LIB)

# The programs. Each example is one file, and needs nothing but the library.

EXAMPLES := $(patsubst tools/examples/%.c,build/bin/muxq-%,$(wildcard tools/examples/*.c))
PROGRAMS := $(EXAMPLES) build/bin/muxq-bench build/bin/muxq-bench-bounds

$(EXAMPLES): build/bin/muxq-%: build/obj/tools/examples/%.o $(LIB)
	$(call link,-lmuxq)

include tools/programs/programs.mk

build/bin/muxq-bench: $(call objects,tools/bench/*.c) $(LIB)
	$(call link,-lmuxq $(VERBS_LIBS) -luring -ljson-c -lm)

build/bin/muxq-bench-bounds: $(call objects,tools/bench/bounds/*.c $(CLUSTER)) $(LIB)
	$(call link,-lmuxq)

include tools/launchers/launchers.mk
include tools/muxqctl/muxqctl.mk
include connectors/connectors.mk
include tools/install/install.mk

user: $(LIB) $(VERBS_LIB) $(PROGRAMS)

# The selftests: a program from each file in an area's directory.

SELFTEST_SOURCES := $(filter-out selftests/lib/% selftests/fuzz/% selftests/parsers/%,\
	$(wildcard selftests/*/*.c))
SELFTESTS := $(addprefix build/selftests/,$(subst /,-,$(SELFTEST_SOURCES:selftests/%.c=%)))

build/devtools:
	mkdir -p build
	dir=$$(tools/vm/kernel devtools) && ln -sfn "$$dir" $@

$(call objects,selftests/*/*.c): | build/devtools
build/obj/selftests/%.o: OWN_CFLAGS := -Iselftests/lib -Wno-sign-compare \
	-Wno-missing-field-initializers -Wno-missing-prototypes \
	-isystem build/devtools/tools/testing/selftests

.SECONDEXPANSION:
build/selftests/%: build/obj/selftests/$$(subst -,/,$$*).o \
		$(call objects,selftests/lib/*.c) $(VERBS_LIB)
	$(call link,-lmuxq_verbs -lmuxq $(VERBS_LIBS) -ljson-c -lssl -lcrypto)

selftests: user $(SELFTESTS)

include selftests/verification.mk
include selftests/fuzz/fuzz.mk

# Each of these installs the Debian packages that it lacks.

demo:
	tools/packages build guest
	$(MAKE) $(JOBS) user
	tools/vm/run --icount --rdma -- tools/demo

demo-launchers:
	tools/packages build guest launchers
	$(MAKE) build/chrony build/slurm
	$(MAKE) $(JOBS) user build/bin/lockstep
	tools/launchers/demo

check-docs:
	tools/packages build c++
	selftests/docs/compile.sh

test:
	tools/packages build guest c++
	$(MAKE) check-docs
	$(MAKE) $(JOBS) selftests
	selftests/run 6.1 6.12

test-part:
	test -n "$(P)" || { echo "Name a directory of selftests/, as in P=core" >&2; exit 2; }
	tools/packages build guest
	$(MAKE) $(JOBS) user $(filter build/selftests/$(P)%,$(SELFTESTS))
	MUXQ_TEST_ONCE=1 selftests/run 6.12 -- '^$(P)'

test-debug:
	tools/packages build guest kernel
	$(MAKE) $(JOBS) selftests
	selftests/coverage selftests/run debug

test-kcsan:
	tools/packages build guest kernel
	$(MAKE) $(JOBS) selftests
	selftests/run kcsan

soak:
	tools/packages build guest kernel
	$(MAKE) $(JOBS) selftests
	MUXQ_TEST_LONG=1 MUXQ_TEST_SEED=$${MUXQ_TEST_SEED:-$$$$} selftests/run debug -- '^debug-'

bench:
	tools/packages build guest $(if $(filter tail,$(B)),plot) $(if $(filter locks,$(B)),kernel)
	$(MAKE) $(JOBS) user
	tools/bench/run "$(B)"

lint:
	tools/packages build guest java lint
	$(MAKE) build/devtools
	tools/lint

format:
	git ls-files -co --exclude-standard '*.[ch]' | xargs clang-format -i

clean:
	rm -rf build *.ko
