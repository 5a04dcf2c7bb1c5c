format: 1
name: mi210
description: AMD Instinct MI210 64 GB (CDNA 2)
sources:
  - Compute units, vector units, peak clock, caches, the HBM2e interface of 1638 GB/s and power are from AMD's CDNA 2
    whitepaper. A unit of 16 lanes takes four cycles for a wavefront of 64; packed and matrix operations are left out.
  - Latencies and sustained rates of L1, L2 and DRAM are from the MI210 results of github.com/te42kyfo/gpu-benches.
  - Division, functions and the launch time are round estimates. The link is PCIe 4.0 x16.
gpu:
  cores: 104
  clock: 1700 MHz
  warp: 64
  threads: 2048
  blocks: 32
  registers: 131072
  shared_memory: 64 KiB
  issue: 2
  dependent_issue: 0
  single: {rate: 1, latency: 4}
  double: {rate: 1, latency: 4}
  special: {rate: 0.25, latency: 16}
  divide_single: {rate: 0.08, latency: 56}
  divide: {rate: 0.06, latency: 80}
  divide_integer: {rate: 0.04, latency: 110}
  l1: {size: 16 KiB, ways: 64, line: 64 B, sector: 64 B, width: 64 B, latency: 125, misses: 256}
  l2: {size: 8 MiB, ways: 16, line: 128 B, sector: 64 B, width: 128 B, clock: 1.4 GHz, caches_global: true, fetches_on_write: false}
  interconnect: {clock: 1700 MHz, width: 64 B, cores_per_port: 1, slices_per_channel: 2, latency: 120}
  dram: {capacity: 64 GiB, channels: 32, clock: 1.6 GHz, atom: 32 B, interval: 1, efficiency: 0.88, turnaround: 0.07, latency: 247 ns}
  controller: 0
  launch: 5 µs
  block_turnover: 560
  launch_cycles: 0
  block_launch: 0
  overlapped_trips: 4
  flushes: true
link: {bandwidth: 25 GB/s, latency: 10 µs}
power: 300 W
