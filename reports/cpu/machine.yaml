format: 1
name: host
description: AMD EPYC, model 2 at 4.52 GHz
sources:
- Microbenchmarks built with cc (Debian 12.2.0-14+deb12u1) 12.2.0
- 'L2 capacity: half of the reuses miss at 0.96 of its size, with spread 0.3, by least squares on 13 points, residual 11.4%'
- 'L3 capacity: half of the reuses miss at 1.62 of its size, with spread 0.8, by least squares on 14 points, residual 6.1%'
- 'TLB: 3840 entries, 9 cycles a miss, by least squares on 11 points, residual 9.9%'
- 'conflicts: 2 misses under way in a set, and an L2 period of 1 KiB, by least squares on 6 points, residual 11.9%'
- 'overlap: 0.16 of the shorter of core and memory time is exposed, by least squares on 5 points, residual 3.7%'
- 'vector loads beside a stream: 5 times their own time, and at most 2.86 ns a line, by least squares on 3 points, residual 10.0%'
cpu:
  cores: 2
  clock: 4516 MHz
  vector: 64 B
  issue: 7.0
  window: 100.0
  reorder: 341.0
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
  shuffle: 0.5003 cycles
  floating_issue: 3.0
  divide:
    latency: 13 cycles
    interval: 4.005 cycles
  divide_single:
    latency: 10 cycles
    interval: 2.501 cycles
  sqrt:
    latency: 21 cycles
    interval: 7.506 cycles
  sqrt_single:
    latency: 15 cycles
    interval: 4.5 cycles
  divide_integer:
    latency: 12 cycles
    interval: 6.004 cycles
  functions:
    atan:
      latency: 70.94 cycles
      interval: 30.49 cycles
    atan2:
      latency: 81.86 cycles
      interval: 41.36 cycles
    cbrt:
      latency: 94.67 cycles
      interval: 34.57 cycles
    cos:
      latency: 48.39 cycles
      interval: 31.71 cycles
    cosf:
      latency: 39.51 cycles
      interval: 7.88 cycles
    erf:
      latency: 71.18 cycles
      interval: 25.6 cycles
    exp:
      latency: 33.57 cycles
      interval: 11.71 cycles
    expf:
      latency: 29.06 cycles
      interval: 6.77 cycles
    fmax:
      latency: 6.632 cycles
      interval: 6.632 cycles
    fmod:
      latency: 24.35 cycles
      interval: 19.1 cycles
    hypot:
      latency: 60.12 cycles
      interval: 14.84 cycles
    log:
      latency: 41.18 cycles
      interval: 10.98 cycles
    logf:
      latency: 34.69 cycles
      interval: 7.998 cycles
    pow:
      latency: 90.99 cycles
      interval: 37.6 cycles
    powf:
      latency: 57.77 cycles
      interval: 14.31 cycles
    rand:
      latency: 50.13 cycles
      interval: 50.13 cycles
    sin:
      latency: 46.43 cycles
      interval: 31.12 cycles
    sinf:
      latency: 38.83 cycles
      interval: 7.811 cycles
    tan:
      latency: 80.85 cycles
      interval: 34.92 cycles
    tanh:
      latency: 121.1 cycles
      interval: 32.98 cycles
    tanhf:
      latency: 135.3 cycles
      interval: 38.53 cycles
  loads: 2.0
  vector_loads: 1.066
  stores: 1.789
  vector_stores: 0.7035
  vector_accesses: 1.239
  misses_per_set: 2.0
  crowded_store: 32.1 cycles
  forwarding: 10 cycles
  misprediction: 25.57 cycles
  atomic: 20.02 cycles
  exposed: 0.16
  l1:
    size: 48 KiB
    ways: 12
    line: 64 B
    shared_by: 1
    latency: 4 cycles
    stream: 0.4997 cycles
    together: 0 cycles
    write: 0.0002268 cycles
    rewrite: 1.001 cycles
    scatter: 1 cycles
    usable: 1.0
    spread: 0.0
  l2:
    size: 1 MiB
    ways: 16
    line: 64 B
    shared_by: 1
    latency: 14 cycles
    stream: 1.081 cycles
    together: 0 cycles
    write: 0.05463 cycles
    rewrite: 1.352 cycles
    scatter: 1.529 cycles
    usable: 0.96
    spread: 0.3
    period: 1 KiB
  l3:
    size: 32 MiB
    ways: 16
    line: 64 B
    shared_by: 2
    latency: 43 cycles
    stream: 2.058 cycles
    together: 1.048 cycles
    write: 0.07142 cycles
    rewrite: 2.546 cycles
    scatter: 2.142 cycles
    usable: 1.62
    spread: 0.8
  tlb:
    page: 4 KiB
    entries: 3840
    miss: 9 cycles
    first_entries: 64
  dram:
    capacity: 24681184 KiB
    bandwidth: 109.9 GB/s
    write_cost: 0.1522
    latency: 57.32 ns
  domains: 1
  core_dram:
    one_stream: 47.59 GB/s
    many_streams: 48.79 GB/s
    write: 122.9 ps
    rewrite: 1515 ps
    scatter: 1457 ps
    stall:
      factor: 5.0
      most: 2864 ps
    ramp: 512.7 ps
    ramp_in_chain: 57.98 ns
  fork: 342.9 ns
  fork_per_doubling: 919.2 ns
  core_to_core: 166.9 ns
  page_fault: 1362 ns
