format: 1
extends: v100
name: a100
description: NVIDIA A100 SXM4 40 GB (Ampere)
sources:
  - SMs, units, boost clock, caches, the HBM2 interface of 1555 GB/s and power are from NVIDIA's Ampere whitepaper.
  - Latencies and sustained rates of L1, L2 and DRAM are from the A100 results of github.com/te42kyfo/gpu-benches.
  - The rest is as on the V100.
gpu:
  cores: 108
  clock: 1410 MHz
  shared_memory: 164 KiB
  block_turnover: 370
  l1: {size: 192 KiB, latency: 36}
  l2: {size: 40 MiB, width: 64 B, clock: 1.41 GHz}
  interconnect: {clock: 1410 MHz, slices_per_channel: 3, latency: 177}
  dram: {capacity: 40 GiB, channels: 40, clock: 1215 MHz, efficiency: 0.965, turnaround: 0.085, latency: 257 ns}
link: {bandwidth: 25 GB/s, latency: 10 µs}
power: 400 W
