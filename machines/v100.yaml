format: 1
name: v100
description: NVIDIA Tesla V100 SXM2 16 GB (Volta)
sources:
  - SMs, units, boost clock, caches, the HBM2 interface of 900 GB/s and power are from NVIDIA's Volta whitepaper.
  - Instruction latencies are from Jia et al., Dissecting the NVIDIA Volta GPU Architecture via Microbenchmarking (2018).
  - Latencies of L1, L2 and DRAM, the turnover of blocks and the share of the peak that streams reach are from the results of
    gpu-latency and gpu-stream in github.com/te42kyfo/gpu-benches.
  - Division and functions are the instruction sequences that nvcc makes without fast math. The launch time is a round figure.
gpu:
  cores: 80
  clock: 1530 MHz
  warp: 32
  threads: 2048
  blocks: 32
  registers: 65536
  shared_memory: 96 KiB
  issue: 4
  dependent_issue: 0
  single: {rate: 2, latency: 4}
  double: {rate: 1, latency: 8}
  integer: {rate: 2, latency: 4}
  special: {rate: 0.5, latency: 18}
  divide_single: {rate: 0.25, latency: 50}
  divide: {rate: 0.1, latency: 125}
  divide_integer: {rate: 0.1, latency: 125}
  l1: {size: 128 KiB, ways: 256, line: 128 B, sector: 32 B, width: 128 B, latency: 30, misses: 1024}
  l2: {size: 6 MiB, ways: 16, line: 128 B, sector: 32 B, width: 32 B, clock: 1.2 GHz, caches_global: true, fetches_on_write: false}
  interconnect: {clock: 1530 MHz, width: 32 B, cores_per_port: 1, slices_per_channel: 2, latency: 185}
  dram: {capacity: 16 GiB, channels: 32, clock: 877 MHz, atom: 32 B, interval: 1, efficiency: 0.98, turnaround: 0.085, latency: 160 ns}
  controller: 0
  launch: 4 µs
  block_turnover: 340
  launch_cycles: 0
  block_launch: 0
  overlapped_trips: 4
  flushes: true
power: 300 W
