format: 1
extends: default-host
name: graviton3
description: AWS Graviton3 (Arm Neoverse V1), 64 cores with 8 channels of DDR5-4800
sources:
  - Cores, clock, caches and channels are from the AWS Graviton Technical Guide.
  - Units, latencies and the TLB are from Arm's Software Optimization Guide for Neoverse V1, with two SVE units of 32 B.
  - DRAM efficiency and latency, cache and one-core bandwidths and threading costs are round estimates, not measurements.
cpu:
  cores: 64
  clock: 2.6 GHz
  issue: 8
  window: 128
  add: {latency: 2, interval: 0.5}
  multiply: {latency: 3, interval: 0.5}
  divide: {latency: 15, interval: 14}
  divide_single: {latency: 10, interval: 9}
  sqrt: {latency: 16, interval: 14}
  sqrt_single: {latency: 10, interval: 9}
  divide_integer: {latency: 12, interval: 12}
  loads: 3
  vector_loads: 1.4
  stores: 2
  vector_stores: 0.9
  misprediction: 11
  l1: {size: 64 KiB, ways: 4}
  l2: {size: 1 MiB, ways: 8, latency: 11}
  l3: {size: 32 MiB, ways: 16, shared_by: 64, latency: 80, is_victim: true}
  dram: {capacity: 128 GiB, channels: 8, clock: 2.4 GHz, atom: 64 B, interval: 4, efficiency: 0.85, latency: 85 ns}
  core_dram: {one_stream: 25 GB/s, many_streams: 30 GB/s, write: 0.8 ns, scatter: 5 ns}
