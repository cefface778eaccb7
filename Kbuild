# SPDX-License-Identifier: GPL-2.0-only

obj-m := muxq.o

muxq-y := kmod/device.o kmod/main.o
muxq-y += $(addprefix kmod/core/, control.o dispatch.o inspect.o lane.o \
	lifetime.o mapping.o muxer.o patience.o poll.o quota.o ring.o selector.o \
	serve.o stats.o wait.o watch.o)
muxq-$(CONFIG_PREEMPT_NOTIFIERS) += kmod/core/runner.o
muxq-$(CONFIG_PREEMPT_RT) += kmod/core/threaded.o

# CONFIG_MUXQ_CORE_ONLY=y leaves out the engine, scheduling and RDMA.
ifndef CONFIG_MUXQ_CORE_ONLY
muxq-y += $(addprefix kmod/engine/, host.o ioctl.o pin.o socket.o thread.o \
	transport.o zerocopy.o)
muxq-y += $(addprefix logic/, attach.o budget.o closing.o datagram.o deadline.o \
	engine.o forward.o frame.o input.o instruction.o machine.o offload.o \
	pool.o pressure.o receive.o region.o send.o tail.o tls.o \
	transfer.o turn.o)
muxq-y += $(addprefix kmod/sched/, args.o cgroup.o freezer.o job.o member.o \
	module.o sysfs.o task.o team.o thread.o wait.o worker.o)
muxq-y += $(addprefix kmod/sched/gangs/, activity.o gang.o rank.o slots.o \
	sysfs.o)
muxq-y += $(addprefix kmod/sched/groups/, affinity.o billing.o confine.o cores.o \
	group.o period.o policy.o scan.o scheduler.o sysfs.o table.o)

ifdef CONFIG_INFINIBAND_ADDR_TRANS
obj-m += muxq_rdma.o
# Only a guest's tree has this: it is selftests/rdma/mock.
obj-m += $(if $(wildcard $(src)/mock),mock/)
endif
muxq_rdma-y := $(addprefix kmod/rdma/, access.o cm.o completion.o device.o \
	endpoint.o grant.o inbound.o lender.o loan.o outbound.o progress.o \
	receive.o stream.o verbs.o)
include $(src)/kmod/compat/ofed/Kbuild
endif

ccflags-y := -I$(src)/uapi -I$(src)/kmod -I$(src) -I$(obj)
ccflags-$(CONFIG_MUXQ_CORE_ONLY) += -DCONFIG_MUXQ_CORE_ONLY

# For the fuzzer, and to measure what the tests cover.
ifdef MUXQ_INSTRUMENT
KCOV_INSTRUMENT := y
GCOV_PROFILE := y
endif

# Stable kernels carry backports, so a version number says little. Instead,
# MUXQ_HAVE_NAME is defined if kmod/compat/probes/name.c compiles.
muxq_probes := $(wildcard $(src)/kmod/compat/probes/*.c)

quiet_cmd_muxq_probe = PROBE   $@
      cmd_muxq_probe = for probe in $(muxq_probes); do \
	if $(CC) $(c_flags) -fsyntax-only $$probe 2>/dev/null; then \
		echo "$(pound)define MUXQ_HAVE_$$(basename $$probe .c | tr a-z A-Z)"; \
	fi; done > $@

$(obj)/muxq_probes.h: $(muxq_probes) FORCE
	$(call if_changed,muxq_probe)

$(addprefix $(obj)/,$(muxq-y) $(muxq_rdma-y)): $(obj)/muxq_probes.h

targets += muxq_probes.h
clean-files := muxq_probes.h
