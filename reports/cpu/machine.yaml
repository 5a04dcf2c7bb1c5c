format: 1
name: host
description: AMD EPYC, model 2 at 3.84 GHz
sources:
- Microbenchmarks built with cc (Debian 12.2.0-14+deb12u1) 12.2.0
- 'L2 capacity: half of the reuses miss at 1.14 of its size, with spread 0.3, by least squares on 13 points, residual 13.3%'
- 'L3 capacity: half of the reuses miss at 1.72 of its size, with spread 0.8, by least squares on 14 points, residual 8.4%'
- 'TLB: 3840 entries, 10 cycles a miss, by least squares on 11 points, residual 6.7%'
- 'conflicts: 1.9 misses under way in a set, and an L2 period of 1 KiB, by least squares on 6 points, residual 8.0%'
- 'overlap: 0.24 of the shorter of core and memory time is exposed, by least squares on 5 points, residual 9.0%'
- 'vector loads beside a stream: 5 times their own time, and at most 3.83 ns a line, by least squares on 3 points, residual 10.7%'
cpu:
  cores: 2
  clock: 3838 MHz
  vector: 64 B
  issue: 6.31
  window: 100.0
  reorder: 297.0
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
  shuffle: 0.5113 cycles
  floating_issue: 3.0
  divide:
    latency: 13 cycles
    interval: 4.118 cycles
  divide_single:
    latency: 10 cycles
    interval: 2.542 cycles
  sqrt:
    latency: 21 cycles
    interval: 7.693 cycles
  sqrt_single:
    latency: 15 cycles
    interval: 4.559 cycles
  divide_integer:
    latency: 12 cycles
    interval: 6.103 cycles
  functions:
    atan:
      latency: 71.97 cycles
      interval: 30.94 cycles
    atan2:
      latency: 83.56 cycles
      interval: 42.04 cycles
    cbrt:
      latency: 97.04 cycles
      interval: 35.33 cycles
    cos:
      latency: 49.43 cycles
      interval: 32.44 cycles
    cosf:
      latency: 40.38 cycles
      interval: 7.954 cycles
    erf:
      latency: 72.65 cycles
      interval: 26.02 cycles
    exp:
      latency: 34.25 cycles
      interval: 11.96 cycles
    expf:
      latency: 29.65 cycles
      interval: 6.928 cycles
    fmax:
      latency: 5.753 cycles
      interval: 5.753 cycles
    fmod:
      latency: 24.84 cycles
      interval: 19.45 cycles
    hypot:
      latency: 61.23 cycles
      interval: 15.23 cycles
    log:
      latency: 42.18 cycles
      interval: 10.98 cycles
    logf:
      latency: 35.25 cycles
      interval: 8.104 cycles
    pow:
      latency: 93.02 cycles
      interval: 38.53 cycles
    powf:
      latency: 59.28 cycles
      interval: 14.66 cycles
    rand:
      latency: 50.7 cycles
      interval: 50.7 cycles
    sin:
      latency: 47.63 cycles
      interval: 31.8 cycles
    sinf:
      latency: 39.37 cycles
      interval: 7.888 cycles
    tan:
      latency: 82.6 cycles
      interval: 35.74 cycles
    tanh:
      latency: 123.4 cycles
      interval: 33.36 cycles
    tanhf:
      latency: 137.3 cycles
      interval: 39.09 cycles
  loads: 2.0
  vector_loads: 1.0
  stores: 1.762
  vector_stores: 0.6859
  vector_accesses: 1.21
  misses_per_set: 1.9
  crowded_store: 33.23 cycles
  forwarding: 10 cycles
  misprediction: 27.04 cycles
  atomic: 20.31 cycles
  exposed: 0.24
  l1:
    size: 48 KiB
    ways: 12
    line: 64 B
    shared_by: 1
    latency: 4 cycles
    stream: 0.5082 cycles
    write: 0 cycles
    scatter: 1.012 cycles
    usable: 1.0
    spread: 0.0
  l2:
    size: 1 MiB
    ways: 16
    line: 64 B
    shared_by: 1
    latency: 14 cycles
    stream: 1.102 cycles
    write: 0.01878 cycles
    scatter: 1.558 cycles
    usable: 1.14
    spread: 0.3
    period: 1 KiB
  l3:
    size: 32 MiB
    ways: 16
    line: 64 B
    shared_by: 2
    latency: 45 cycles
    stream: 2.112 cycles
    write: 0.02757 cycles
    scatter: 2.834 cycles
    usable: 1.72
    spread: 0.8
  tlb:
    page: 4 KiB
    entries: 3840
    miss: 10 cycles
    first_entries: 64
  dram:
    capacity: 24680144 KiB
    bandwidth: 50.61 GB/s
    write_cost: 0.2088
    latency: 60.98 ns
  domains: 1
  core_dram:
    one_stream: 41.78 GB/s
    many_streams: 42.73 GB/s
    write: 158.1 ps
    scatter: 1692 ps
    stall:
      factor: 5.0
      most: 3826 ps
    ramp: 5846 ps
    ramp_in_chain: 69.6 ns
  fork: 394.5 ns
  fork_per_doubling: 162.1 ns
  core_to_core: 69.18 ns
  page_fault: 1761 ns
