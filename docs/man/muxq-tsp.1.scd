muxq-tsp(1)

# NAME

muxq-tsp, muxq-timewarp - parallel programs on muxq

# SYNOPSIS

*muxq-tsp* [_OPTION_]... _FILE_

*muxq-timewarp* [_OPTION_]...

# DESCRIPTION

*muxq-tsp* prints the length of a shortest tour of the cities in a TSPLIB _FILE_, and the tour. If
several tours are equally short, it may print any of them. It starts from a tour found by local
search, unless *--no-guess* is given.

*muxq-timewarp* simulates the PHOLD model with Time Warp. It prints the number of committed events,
and a digest that depends on their order at each logical process. Both must equal those of
*--sequential*, which runs a simple event loop instead.

Each program runs as threads of one process, or as ranks on several hosts. Give every rank the same
options and input. Ranks may start in any order. Rank 0, the leader, prints the answer. It turns
away a rank that has a different size or input, and keeps waiting for the right one.

There is no authentication or encryption. Messages are checked for form and range, but a rank that
lies can corrupt or stall the job, so listen only on a network that you trust.

# OPTIONS

*--threads* _N_
	The number of workers, up to 256. The default is one for each CPU, or 1 if there are several
	ranks.

*--rank* _R_ *--size* _N_
	This rank's number, and the number of ranks, up to 64. The defaults come from Open MPI's
	*OMPI_COMM_WORLD_RANK* and *OMPI_COMM_WORLD_SIZE*, or else from Slurm's *SLURM_PROCID* and
	*SLURM_NTASKS*. Otherwise there is one rank.

*--leader* _HOST_, *--port* _N_
	Where rank 0 runs. The defaults are 127.0.0.1 and 7411. Jobs whose leaders share a host need
	different ports.

*--bind* _ADDRESS_
	Where rank 0 listens, by default at the address of *--leader*. Set this if that name
	resolves to loopback on the leader's own host.

*--transport* *tcp*|*rdma*
	The default is TCP. RDMA needs both modules, and *--leader* must be the address of an RDMA
	device.

*--timeout* _SECONDS_
	How long a rank may be missing or silent. The default is 30.

*--engine-threads* _N_, *--no-offload*
	_N_ is 0 or 1: by default 1 for *muxq-tsp* and 0 for *muxq-timewarp*. Offloads avoid waking
	workers only with the module and an engine thread. *--no-offload* has workers reduce and
	relay instead of the engine.

*--stats*
	Each rank prints its counters on standard error, with the seconds since all ranks connected.

# OPTIONS OF MUXQ-TIMEWARP

*--processes* _N_, *--population* _N_
	The number of logical processes (up to 65,536, by default 256), which are divided evenly
	among the ranks, and the number of events that each starts with (up to 256, by default 4).

*--remote* _PERCENT_, *--work* _N_, *--seed* _N_
	The share of events that go to another, randomly chosen process (by default 10), the rounds
	of hashing in each event (by default 1,000), and the random seed (by default 1).

*--end* _TIME_
	When the simulation ends, in mean delays. The default is 100. Delays are nearly exponential,
	with no useful lookahead.

*--window* _TIME_
	How far a rank may run ahead of global virtual time. The default is 2. The limit narrows
	while over half of the work is being rolled back.

# TSPLIB FILES

TYPE must be TSP, which is symmetric. DIMENSION is from 3 to 128; the running time varies widely,
and is exponential at worst. EDGE_WEIGHT_TYPE is EXPLICIT, EUC_2D, CEIL_2D, GEO or ATT.
EDGE_WEIGHT_FORMAT is FULL_MATRIX, or any of the eight triangular formats such as UPPER_ROW and
LOWER_DIAG_COL. Weights are whole numbers from 0 to 2^31 - 1, and the diagonal is ignored.

The text may be UTF-8 or UTF-16, in either case, with any line endings, with spaces around the
colons, and without EOF. Display data is skipped, and fixed edges are refused. An error message
names the line and the cause.

# EXIT STATUS

2 for bad options or input. If a rank dies, falls silent, never connects or sends a bad message, the
other ranks report that and exit with 1.

# SEE ALSO

*muxqctl*(1), *muxq*(7)
