format: 1
extends: default-host
name: epyc-9654
description: AMD EPYC 9654 (Zen 4), one socket of 96 cores with 12 channels of DDR5-4800
sources:
  - Cores, caches, channels, the all-core boost clock, power and list price in US dollars are from AMD's specification.
  - Units, latencies and the TLB are from AMD's Software Optimization Guide for Zen 4; 512-bit operations take two passes.
  - A chiplet of eight cores reads 32 B a cycle of the 1.8 GHz fabric, as AMD's architecture overview gives it.
  - DRAM efficiency and latency, cache and one-core bandwidths and threading costs are round estimates, not measurements.
cpu:
  cores: 96
  clock: 3.55 GHz
  issue: 6
  window: 128
  add: {latency: 3, interval: 0.5}
  multiply: {latency: 3, interval: 0.5}
  floating_issue: 4
  divide: {latency: 13, interval: 5}
  divide_single: {latency: 11, interval: 3}
  sqrt: {latency: 21, interval: 9}
  sqrt_single: {latency: 15, interval: 5}
  stores: 1
  vector_stores: 0.95
  forwarding: 9
  misprediction: 18
  l2: {size: 1 MiB, ways: 8, latency: 14, stream: 2, write: 0.2, scatter: 2}
  l3: {size: 32 MiB, ways: 16, shared_by: 8, latency: 50, stream: 2.7, write: 0.3, scatter: 3, is_victim: true}
  tlb: {entries: 3072}
  dram: {capacity: 384 GiB, channels: 12, clock: 2.4 GHz, atom: 64 B, interval: 4, efficiency: 0.8, latency: 100 ns}
  bus: 57.6 GB/s
  core_dram: {one_stream: 30 GB/s, many_streams: 36 GB/s, write: 0.8 ns, scatter: 5 ns}
power: 360 W
price: 11805
