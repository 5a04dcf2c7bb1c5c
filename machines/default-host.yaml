format: 1
name: default-host
description: a generic x86-64 server core at 3 GHz
sources:
  - The default host has round figures typical of server cores with AVX2 and two multiply-add units; it stands for no one product.
  - Its link is PCIe 3.0 x16, 15.75 GB/s on the wire, of which pinned transfers reach about three quarters.
cpu:
  cores: 8
  clock: 3 GHz
  vector: 32 B
  issue: 4
  window: 100
  add: {latency: 4, interval: 0.5}
  multiply: {latency: 4, interval: 0.5}
  fma: {latency: 4, interval: 0.5}
  floating_issue: 2
  divide: {latency: 14, interval: 5}
  divide_single: {latency: 11, interval: 4}
  sqrt: {latency: 19, interval: 9}
  sqrt_single: {latency: 13, interval: 5}
  divide_integer: {latency: 14, interval: 6}
  functions:
    exp: {latency: 45, interval: 20}
    expf: {latency: 35, interval: 12}
    log: {latency: 45, interval: 20}
    logf: {latency: 35, interval: 12}
    sin: {latency: 60, interval: 35}
    sinf: {latency: 40, interval: 16}
    pow: {latency: 100, interval: 50}
    powf: {latency: 55, interval: 22}
  loads: 2
  vector_loads: 1.4
  stores: 1
  vector_stores: 0.7
  forwarding: 6
  misprediction: 16
  atomic: 20
  exposed: 0.2
  l1: {size: 32 KiB, ways: 8, line: 64 B, shared_by: 1, latency: 4, stream: 1, write: 0, scatter: 0.5}
  l2: {size: 1 MiB, ways: 16, line: 64 B, shared_by: 1, latency: 14, stream: 2, write: 1, scatter: 2.5, spread: 0.2}
  l3: {size: 32 MiB, ways: 16, line: 64 B, shared_by: 8, latency: 50, stream: 5, write: 2, scatter: 7, spread: 0.3}
  tlb: {page: 4 KiB, entries: 2048, miss: 15}
  dram: {channels: 4, clock: 1.6 GHz, atom: 64 B, interval: 4, efficiency: 0.8, latency: 75 ns}
  core_dram: {one_stream: 12 GB/s, many_streams: 15 GB/s, write: 1 ns, scatter: 9 ns}
  fork: 0.3 µs
  fork_per_doubling: 0.6 µs
  core_to_core: 50 ns
  page_fault: 0.8 µs
link:
  bandwidth: 12 GB/s
  latency: 10 µs
