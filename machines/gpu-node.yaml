format: 1
extends: [epyc-9654, a100]
name: gpu-node
description: an EPYC 9654 with an A100 40 GB over PCIe 4.0
sources:
  - The link is PCIe 4.0 x16, 31.5 GB/s on the wire, of which pinned transfers reach about four fifths.
link: {bandwidth: 25 GB/s, latency: 10 µs}
power: 760 W
price: null
