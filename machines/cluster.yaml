format: 1
extends: epyc-9654
name: cluster
description: nodes of one EPYC 9654 each, on HDR InfiniBand; a rank is a node, and -p mpi_size says how many
sources:
  - HDR InfiniBand carries 200 Gb/s, of which messages reach about 24 GB/s; 1.2 µs is typical of MPI through one switch.
network: {bandwidth: 24 GB/s, latency: 1.2 µs}
