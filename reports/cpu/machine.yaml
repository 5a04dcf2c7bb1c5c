format: 1
name: host
description: AMD EPYC, model 1 at 3.24 GHz
sources:
- Microbenchmarks built with cc (Debian 12.2.0-14+deb12u1) 12.2.0
- 'L2 capacity: half of the reuses miss at 1.32 of its size, with spread 0.25, by least squares on 12 points, residual 1.7%'
- 'L3 capacity: half of the reuses miss at 1.32 of its size, with spread 0.35, by least squares on 14 points, residual 22.7%'
- 'overlap: 0.1 of the shorter of core and memory time is exposed, by least squares on 5 points, residual 2.2%'
- 'TLB: 1280 entries, 19 cycles a miss, by least squares on 11 points, residual 3.1%'
cpu:
  cores: 2
  clock: 3244 MHz
  vector: 32 B
  issue: 6.0
  window: 100.0
  add:
    latency: 3 cycles
    interval: 0.5 cycles
  multiply:
    latency: 3 cycles
    interval: 0.5 cycles
  fma:
    latency: 4 cycles
    interval: 0.5 cycles
  floating_issue: 4.0
  divide:
    latency: 13 cycles
    interval: 4.5 cycles
  divide_single:
    latency: 10.49 cycles
    interval: 3.471 cycles
  sqrt:
    latency: 20 cycles
    interval: 8.988 cycles
  sqrt_single:
    latency: 15 cycles
    interval: 5.003 cycles
  divide_integer:
    latency: 10 cycles
    interval: 6 cycles
  functions:
    atan:
      latency: 65.76 cycles
      interval: 29.72 cycles
    atan2:
      latency: 76.84 cycles
      interval: 52.01 cycles
    cbrt:
      latency: 91.62 cycles
      interval: 46.49 cycles
    cos:
      latency: 47.06 cycles
      interval: 31.13 cycles
    cosf:
      latency: 40.17 cycles
      interval: 14.01 cycles
    erf:
      latency: 72.97 cycles
      interval: 34.5 cycles
    exp:
      latency: 33.24 cycles
      interval: 20.07 cycles
    expf:
      latency: 29.86 cycles
      interval: 13.06 cycles
    fmax:
      latency: 12.05 cycles
      interval: 12.05 cycles
    fmod:
      latency: 27.06 cycles
      interval: 27.06 cycles
    hypot:
      latency: 60.72 cycles
      interval: 20.61 cycles
    log:
      latency: 42.94 cycles
      interval: 17.19 cycles
    logf:
      latency: 32.46 cycles
      interval: 14.09 cycles
    pow:
      latency: 92.3 cycles
      interval: 44.93 cycles
    powf:
      latency: 62.32 cycles
      interval: 19.7 cycles
    rand:
      latency: 22.7 cycles
      interval: 22.7 cycles
    sin:
      latency: 45.16 cycles
      interval: 30.08 cycles
    sinf:
      latency: 39.11 cycles
      interval: 14.69 cycles
    tan:
      latency: 79.2 cycles
      interval: 40.31 cycles
    tanh:
      latency: 122.7 cycles
      interval: 48.88 cycles
    tanhf:
      latency: 136.5 cycles
      interval: 51.68 cycles
  loads: 2.0
  vector_loads: 1.395
  stores: 1.0
  vector_stores: 0.9542
  forwarding: 9 cycles
  misprediction: 19.55 cycles
  atomic: 17 cycles
  exposed: 0.1
  l1:
    size: 32 KiB
    ways: 8
    line: 64 B
    shared_by: 1
    latency: 4 cycles
    stream: 1.07 cycles
    write: 0 cycles
    scatter: 1.611 cycles
    usable: 1.0
    spread: 0.0
  l2:
    size: 512 KiB
    ways: 8
    line: 64 B
    shared_by: 1
    latency: 12 cycles
    stream: 2.005 cycles
    write: 0.2255 cycles
    scatter: 2 cycles
    usable: 1.32
    spread: 0.25
  l3:
    size: 32 MiB
    ways: 16
    line: 64 B
    shared_by: 2
    latency: 45 cycles
    stream: 3.414 cycles
    write: 0 cycles
    scatter: 2.715 cycles
    usable: 1.32
    spread: 0.35
  tlb:
    page: 4 KiB
    entries: 1280
    miss: 19 cycles
  dram:
    capacity: 24681188 KiB
    bandwidth: 34.61 GB/s
    write_cost: 0.2917
    latency: 39.58 ns
  domains: 1
  core_dram:
    one_stream: 14.89 GB/s
    many_streams: 24.55 GB/s
    write: 1.64 ns
    scatter: 4763 ps
  fork: 722.1 ns
  fork_per_doubling: 377.9 ns
  core_to_core: 39.98 ns
  page_fault: 2.744 µs
