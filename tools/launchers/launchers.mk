# SPDX-License-Identifier: MIT
#
# What "make demo-launchers" adds. Nothing else needs Open MPI or Slurm.

build/bin/lockstep: tools/launchers/mpi/lockstep.c
	mkdir -p $(@D)
	mpicc -std=gnu11 $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -o $@ $<

# Installing these would start them.
build/slurm:
	tools/packages --unpack $@ munge slurm-client slurm-wlm-basic-plugins slurmctld slurmd
