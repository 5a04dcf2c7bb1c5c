format: 1
name: host
description: AMD EPYC, model 2 at 3.80 GHz
sources:
- Microbenchmarks built with cc (Debian 12.2.0-14+deb12u1) 12.2.0
- 'L2 capacity: half of the reuses miss at 1 of its size, with spread 0.25, by least squares on 13 points, residual 15.5%'
- 'L3 capacity: half of the reuses miss at 1.72 of its size, with spread 0.8, by least squares on 14 points, residual 4.6%'
- 'TLB: 4096 entries, 11.5 cycles a miss, by least squares on 11 points, residual 7.0%'
- 'conflicts: 2.1 misses under way in a set, and an L2 period of 1 KiB, by least squares on 6 points, residual 12.7%'
- 'overlap: 0.1 of the shorter of core and memory time is exposed, by least squares on 5 points, residual 0.6%'
- 'vector loads beside a stream: 5 times their own time, and at most 4.56 ns a line, by least squares on 3 points, residual 10.7%'
cpu:
  cores: 2
  clock: 3.8 GHz
  vector: 64 B
  issue: 6.36
  window: 100.0
  reorder: 307.0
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
  shuffle: 0.5105 cycles
  floating_issue: 3.0
  divide:
    latency: 13 cycles
    interval: 4.053 cycles
  divide_single:
    latency: 10 cycles
    interval: 2.511 cycles
  sqrt:
    latency: 21 cycles
    interval: 7.674 cycles
  sqrt_single:
    latency: 15 cycles
    interval: 4.522 cycles
  divide_integer:
    latency: 12 cycles
    interval: 6.008 cycles
  functions:
    atan:
      latency: 70.38 cycles
      interval: 31.33 cycles
    atan2:
      latency: 82.53 cycles
      interval: 41.78 cycles
    cbrt:
      latency: 95.47 cycles
      interval: 34.85 cycles
    cos:
      latency: 48.11 cycles
      interval: 32.31 cycles
    cosf:
      latency: 39.78 cycles
      interval: 8.858 cycles
    erf:
      latency: 72.35 cycles
      interval: 26.05 cycles
    exp:
      latency: 34.17 cycles
      interval: 11.93 cycles
    expf:
      latency: 29.65 cycles
      interval: 6.774 cycles
    fmax:
      latency: 5.693 cycles
      interval: 5.693 cycles
    fmod:
      latency: 24.47 cycles
      interval: 19.27 cycles
    hypot:
      latency: 60.61 cycles
      interval: 15.02 cycles
    log:
      latency: 41.91 cycles
      interval: 11.03 cycles
    logf:
      latency: 34.69 cycles
      interval: 8.397 cycles
    pow:
      latency: 91.48 cycles
      interval: 37.8 cycles
    powf:
      latency: 58.95 cycles
      interval: 14.47 cycles
    rand:
      latency: 50.73 cycles
      interval: 50.73 cycles
    sin:
      latency: 46.65 cycles
      interval: 32.41 cycles
    sinf:
      latency: 39.59 cycles
      interval: 7.899 cycles
    tan:
      latency: 80.78 cycles
      interval: 35.29 cycles
    tanh:
      latency: 123 cycles
      interval: 33.74 cycles
    tanhf:
      latency: 136.9 cycles
      interval: 45.39 cycles
  loads: 2.0
  vector_loads: 1.042
  stores: 1.774
  vector_stores: 0.687
  vector_accesses: 1.204
  misses_per_set: 2.1
  crowded_store: 32.83 cycles
  forwarding: 10 cycles
  misprediction: 26.93 cycles
  atomic: 20.43 cycles
  exposed: 0.1
  l1:
    size: 48 KiB
    ways: 12
    line: 64 B
    shared_by: 1
    latency: 4 cycles
    stream: 0.5104 cycles
    write: 0 cycles
    scatter: 1.021 cycles
    usable: 1.0
    spread: 0.0
  l2:
    size: 1 MiB
    ways: 16
    line: 64 B
    shared_by: 1
    latency: 14 cycles
    stream: 1.022 cycles
    write: 0.007074 cycles
    scatter: 1.675 cycles
    usable: 1.0
    spread: 0.25
    period: 1 KiB
  l3:
    size: 32 MiB
    ways: 16
    line: 64 B
    shared_by: 2
    latency: 51 cycles
    stream: 2.095 cycles
    write: 0.3661 cycles
    scatter: 2.202 cycles
    usable: 1.72
    spread: 0.8
  tlb:
    page: 4 KiB
    entries: 4096
    miss: 11.5 cycles
    first_entries: 64
  dram:
    capacity: 24680144 KiB
    bandwidth: 51.66 GB/s
    write_cost: 0.3224
    latency: 61.62 ns
  domains: 1
  core_dram:
    one_stream: 40.2 GB/s
    many_streams: 41.93 GB/s
    write: 197 ps
    scatter: 1869 ps
    stall:
      factor: 5.0
      most: 4561 ps
    ramp: 3141 ps
    ramp_in_chain: 70.15 ns
  fork: 406 ns
  fork_per_doubling: 183.9 ns
  core_to_core: 45.36 ns
  page_fault: 1794 ns
