format: 1
name: host
description: AMD EPYC, model 2 at 4.43 GHz
sources:
- Microbenchmarks built with cc (Debian 12.2.0-14+deb12u1) 12.2.0
- 'L2 capacity: half of the reuses miss at 1.16 of its size, with spread 0.45, by least squares on 13 points, residual 8.0%'
- 'L3 capacity: half of the reuses miss at 1.6 of its size, with spread 0.8, by least squares on 14 points, residual 9.9%'
- 'TLB: 3840 entries, 9.5 cycles a miss, by least squares on 11 points, residual 7.5%'
- 'conflicts: 1.9 misses under way in a set, and an L2 period of 1 KiB, by least squares on 6 points, residual 8.9%'
- 'overlap: 0.18 of the shorter of core and memory time is exposed, by least squares on 5 points, residual 4.4%'
- 'vector loads beside a stream: 5 times their own time, and at most 3.13 ns a line, by least squares on 3 points, residual 9.3%'
cpu:
  cores: 2
  clock: 4433 MHz
  vector: 64 B
  issue: 7.0
  window: 100.0
  reorder: 292.0
  add:
    latency: 2 cycles
    interval: 0.5 cycles
  multiply:
    latency: 3 cycles
    interval: 0.5 cycles
  fma:
    latency: 4 cycles
    interval: 0.5 cycles
  maximum: 2 cycles
  shuffle: 0.5107 cycles
  floating_issue: 3.0
  divide:
    latency: 13 cycles
    interval: 4.075 cycles
  divide_single:
    latency: 10 cycles
    interval: 2.543 cycles
  sqrt:
    latency: 21 cycles
    interval: 7.637 cycles
  sqrt_single:
    latency: 15 cycles
    interval: 4.534 cycles
  divide_integer:
    latency: 12 cycles
    interval: 6.103 cycles
  functions:
    atan:
      latency: 71.9 cycles
      interval: 31.01 cycles
    atan2:
      latency: 83.61 cycles
      interval: 42.26 cycles
    cbrt:
      latency: 96.24 cycles
      interval: 35.02 cycles
    cos:
      latency: 49.26 cycles
      interval: 32.39 cycles
    cosf:
      latency: 40.59 cycles
      interval: 8.101 cycles
    erf:
      latency: 72.57 cycles
      interval: 25.96 cycles
    exp:
      latency: 34.28 cycles
      interval: 11.93 cycles
    expf:
      latency: 29.78 cycles
      interval: 6.915 cycles
    fmax:
      latency: 6.81 cycles
      interval: 6.81 cycles
    fmod:
      latency: 25 cycles
      interval: 19.58 cycles
    hypot:
      latency: 61.81 cycles
      interval: 15.14 cycles
    log:
      latency: 41.96 cycles
      interval: 11.04 cycles
    logf:
      latency: 33.31 cycles
      interval: 8.395 cycles
    pow:
      latency: 92.24 cycles
      interval: 38.45 cycles
    powf:
      latency: 59.43 cycles
      interval: 14.78 cycles
    rand:
      latency: 51.52 cycles
      interval: 51.52 cycles
    sin:
      latency: 47.72 cycles
      interval: 31.79 cycles
    sinf:
      latency: 39.7 cycles
      interval: 7.976 cycles
    tan:
      latency: 82.65 cycles
      interval: 35.34 cycles
    tanh:
      latency: 123.4 cycles
      interval: 33.56 cycles
    tanhf:
      latency: 138.2 cycles
      interval: 39.62 cycles
  loads: 2.0
  vector_loads: 1.042
  stores: 1.747
  vector_stores: 0.6886
  vector_accesses: 1.217
  misses_per_set: 1.9
  crowded_store: 32.9 cycles
  forwarding: 10 cycles
  misprediction: 26.55 cycles
  atomic: 20.42 cycles
  exposed: 0.18
  l1:
    size: 48 KiB
    ways: 12
    line: 64 B
    shared_by: 1
    latency: 4 cycles
    stream: 0.5115 cycles
    together: 0 cycles
    write: 0 cycles
    rewrite: 1.019 cycles
    scatter: 1.034 cycles
    usable: 1.0
    spread: 0.0
  l2:
    size: 1 MiB
    ways: 16
    line: 64 B
    shared_by: 1
    latency: 14 cycles
    stream: 1.166 cycles
    together: 0 cycles
    write: 0.0473 cycles
    rewrite: 1.367 cycles
    scatter: 1.546 cycles
    usable: 1.16
    spread: 0.45
    period: 1 KiB
  l3:
    size: 32 MiB
    ways: 16
    line: 64 B
    shared_by: 2
    latency: 46 cycles
    stream: 2.085 cycles
    together: 1.101 cycles
    write: 0 cycles
    rewrite: 2.641 cycles
    scatter: 2.769 cycles
    usable: 1.6
    spread: 0.8
  tlb:
    page: 4 KiB
    entries: 3840
    miss: 9.5 cycles
    first_entries: 64
  dram:
    capacity: 24681184 KiB
    bandwidth: 100.6 GB/s
    write_cost: 0.1704
    latency: 51.57 ns
  domains: 1
  core_dram:
    one_stream: 45.58 GB/s
    many_streams: 46.68 GB/s
    write: 149.4 ps
    rewrite: 1611 ps
    scatter: 1531 ps
    stall:
      factor: 5.0
      most: 3135 ps
    ramp: 8695 ps
    ramp_in_chain: 67.68 ns
  fork: 351.5 ns
  fork_per_doubling: 187.1 ns
  core_to_core: 53.63 ns
  page_fault: 1478 ns
