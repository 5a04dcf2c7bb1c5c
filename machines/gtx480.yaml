format: 1
name: gtx480
description: NVIDIA GeForce GTX 480 (Fermi GF100)
sources:
  - Cores, clocks, caches, interconnect and GDDR5 timing are those of the GTX 480 configuration of GPGPU-Sim 3.2.
  - A cycle is one of the 700 MHz scheduler clock; the 1401 MHz shader clock shows as two warps a cycle.
  - Peaks of 1345 Gflop/s single, 168 Gflop/s double and 177.4 GB/s, and 1.5 GiB of memory, are the vendor's figures.
  - The launch time is a round figure for the drivers of its day.
gpu:
  cores: 15
  clock: 700.5 MHz
  warp: 32
  threads: 1536
  blocks: 8
  registers: 32768
  shared_memory: 48 KiB
  issue: 2
  dependent_issue: 5
  single: {rate: 2, latency: 5}
  double: {rate: 0.25, latency: 8}
  special: {rate: 0.25, latency: 16}
  divide_single: {rate: 0.125, latency: 39}
  divide: {rate: 0.016, latency: 330}
  divide_integer: {rate: 0.1, latency: 145}
  l1: {size: 16 KiB, ways: 4, line: 128 B, sector: 128 B, width: 128 B, latency: 35, misses: 64}
  l2: {size: 768 KiB, ways: 8, line: 128 B, sector: 128 B, width: 32 B, clock: 700 MHz, caches_global: true, fetches_on_write: false}
  interconnect: {clock: 700 MHz, width: 25.6 B, cores_per_port: 1, slices_per_channel: 2, latency: 147}
  dram:
    capacity: 1536 MiB
    channels: 6
    clock: 924 MHz
    atom: 64 B
    latency: 0 s
    timing:
      {ranks: 1, banks: 16, groups: 4, row: 4 KiB, queue: 16, dual_command_bus: false,
       tBURST: 2, tCCD: 2, tCCDL: 3, tRRD: 6, tFAW: 0, tRCD: 12, tRAS: 28, tRP: 12, tRC: 40, tCL: 12,
       tRTP: 2, tWTP: 18, tRTW: 12, tWTR: 11, tRFC: 60, tREFI: 3600}
  controller: 100
  launch: 5 µs
  launch_cycles: 0
  block_launch: 0
  overlapped_trips: 4
  flushes: true
