format: 1
extends: a100
name: h100
description: NVIDIA H100 PCIe 80 GB (Hopper)
sources:
  - SMs, units, boost clock, caches, the HBM2e interface of 2039 GB/s and power are from NVIDIA's Hopper whitepaper.
  - Latencies and sustained rates of L1, L2 and DRAM are from the H100 PCIe results of github.com/te42kyfo/gpu-benches.
  - The link is PCIe 5.0 x16, of whose 63 GB/s pinned transfers reach about four fifths. The rest is as on the A100.
gpu:
  cores: 114
  clock: 1755 MHz
  shared_memory: 228 KiB
  single: {rate: 4}
  double: {rate: 2}
  divide: {rate: 0.2}
  l1: {size: 256 KiB, latency: 34}
  l2: {size: 50 MiB, clock: 1755 MHz}
  interconnect: {clock: 1755 MHz, latency: 231}
  dram: {capacity: 80 GiB, clock: 1593 MHz, efficiency: 0.985, turnaround: 0.125, latency: 225 ns}
link: {bandwidth: 50 GB/s}
power: 350 W
