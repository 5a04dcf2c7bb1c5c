format: 1
name: host
description: AMD EPYC, model 2 at 3.81 GHz
sources:
- Microbenchmarks built with cc (Debian 12.2.0-14+deb12u1) 12.2.0
- 'L2 capacity: half of the reuses miss at 1.2 of its size, with spread 0.45, by least squares on 13 points, residual 14.8%'
- 'L3 capacity: half of the reuses miss at 1.6 of its size, with spread 0.8, by least squares on 14 points, residual 9.3%'
- 'TLB: 3840 entries, 10.5 cycles a miss, by least squares on 11 points, residual 6.3%'
- 'conflicts: 1.9 misses under way in a set, and an L2 period of 1 KiB, by least squares on 6 points, residual 2.6%'
- 'overlap: 0.22 of the shorter of core and memory time is exposed, by least squares on 5 points, residual 7.8%'
- 'vector loads beside a stream: 5 times their own time, and at most 3.95 ns a line, by least squares on 3 points, residual 9.2%'
cpu:
  cores: 2
  clock: 3813 MHz
  vector: 64 B
  issue: 6.304
  window: 100.0
  reorder: 235.0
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
  shuffle: 0.505 cycles
  floating_issue: 3.0
  divide:
    latency: 13 cycles
    interval: 4.018 cycles
  divide_single:
    latency: 10 cycles
    interval: 2.525 cycles
  sqrt:
    latency: 21 cycles
    interval: 7.579 cycles
  sqrt_single:
    latency: 15 cycles
    interval: 4.556 cycles
  divide_integer:
    latency: 12 cycles
    interval: 6.097 cycles
  functions:
    atan:
      latency: 72.38 cycles
      interval: 31.13 cycles
    atan2:
      latency: 82.23 cycles
      interval: 41.86 cycles
    cbrt:
      latency: 96.47 cycles
      interval: 35.18 cycles
    cos:
      latency: 49.13 cycles
      interval: 32.1 cycles
    cosf:
      latency: 39.36 cycles
      interval: 7.865 cycles
    erf:
      latency: 72.54 cycles
      interval: 26.01 cycles
    exp:
      latency: 34.14 cycles
      interval: 11.87 cycles
    expf:
      latency: 29.3 cycles
      interval: 6.75 cycles
    fmax:
      latency: 5.765 cycles
      interval: 5.765 cycles
    fmod:
      latency: 24.7 cycles
      interval: 19.44 cycles
    hypot:
      latency: 60.93 cycles
      interval: 14.99 cycles
    log:
      latency: 42.06 cycles
      interval: 10.97 cycles
    logf:
      latency: 30.91 cycles
      interval: 7.923 cycles
    pow:
      latency: 92.4 cycles
      interval: 38.16 cycles
    powf:
      latency: 59.16 cycles
      interval: 14.48 cycles
    rand:
      latency: 50.53 cycles
      interval: 50.53 cycles
    sin:
      latency: 47.41 cycles
      interval: 31.76 cycles
    sinf:
      latency: 39.07 cycles
      interval: 7.791 cycles
    tan:
      latency: 82.13 cycles
      interval: 35.24 cycles
    tanh:
      latency: 122.8 cycles
      interval: 33.36 cycles
    tanhf:
      latency: 136 cycles
      interval: 38.72 cycles
  loads: 2.0
  vector_loads: 1.065
  stores: 1.791
  vector_stores: 0.6944
  vector_accesses: 1.228
  misses_per_set: 1.9
  crowded_store: 33.25 cycles
  forwarding: 10 cycles
  misprediction: 25.96 cycles
  atomic: 20.07 cycles
  exposed: 0.22
  l1:
    size: 48 KiB
    ways: 12
    line: 64 B
    shared_by: 1
    latency: 4 cycles
    stream: 0.5046 cycles
    write: 0 cycles
    rewrite: 1.013 cycles
    scatter: 1.013 cycles
    usable: 1.0
    spread: 0.0
  l2:
    size: 1 MiB
    ways: 16
    line: 64 B
    shared_by: 1
    latency: 14 cycles
    stream: 1.024 cycles
    write: 0.02215 cycles
    rewrite: 1.388 cycles
    scatter: 1.61 cycles
    usable: 1.2
    spread: 0.45
    period: 1 KiB
  l3:
    size: 32 MiB
    ways: 16
    line: 64 B
    shared_by: 2
    latency: 47 cycles
    stream: 2.078 cycles
    write: 0 cycles
    rewrite: 2.692 cycles
    scatter: 2.798 cycles
    usable: 1.6
    spread: 0.8
  tlb:
    page: 4 KiB
    entries: 3840
    miss: 10.5 cycles
    first_entries: 64
  dram:
    capacity: 24680144 KiB
    bandwidth: 48.2 GB/s
    write_cost: 0.2522
    latency: 47.63 ns
  domains: 1
  core_dram:
    one_stream: 40.42 GB/s
    many_streams: 41.35 GB/s
    write: 241.5 ps
    rewrite: 2.05 ns
    scatter: 1766 ps
    stall:
      factor: 5.0
      most: 3952 ps
    ramp: 1423 ps
    ramp_in_chain: 78.75 ns
  fork: 403.7 ns
  fork_per_doubling: 145.4 ns
  core_to_core: 47.28 ns
  page_fault: 1841 ns
