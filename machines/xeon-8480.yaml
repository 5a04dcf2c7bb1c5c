format: 1
extends: default-host
name: xeon-8480
description: Intel Xeon Platinum 8480+ (Sapphire Rapids), one socket of 56 cores with 8 channels of DDR5-4800
sources:
  - Cores, caches, channels, the all-core turbo clock, power and list price in US dollars are from Intel's specification.
  - Units, latencies and the TLB are from Intel's Optimization Reference Manual for Golden Cove.
  - Compilers use 32 B vectors on it unless told -mprefer-vector-width=512.
  - DRAM efficiency and latency, cache and one-core bandwidths and threading costs are round estimates, not measurements.
cpu:
  cores: 56
  clock: 3 GHz
  vector: 64 B
  preferred_vector: 32 B
  issue: 6
  window: 160
  add: {latency: 2, interval: 0.5}
  floating_issue: 3
  divide: {latency: 14, interval: 8}
  divide_single: {latency: 11, interval: 5}
  sqrt: {latency: 18, interval: 12}
  sqrt_single: {latency: 12, interval: 6}
  loads: 3
  vector_loads: 2
  stores: 2
  vector_stores: 1.2
  misprediction: 17
  l1: {size: 48 KiB, ways: 12, latency: 5}
  l2: {size: 2 MiB, ways: 16, latency: 16, stream: 1.5, write: 1, scatter: 2}
  l3: {size: 105 MiB, ways: 15, shared_by: 56, latency: 100, stream: 8, write: 3, scatter: 9, is_victim: true}
  dram: {capacity: 256 GiB, channels: 8, clock: 2.4 GHz, atom: 64 B, interval: 4, efficiency: 0.8, latency: 80 ns}
  core_dram: {one_stream: 10 GB/s, many_streams: 13 GB/s, write: 1 ns, scatter: 8 ns}
power: 350 W
price: 10710
