format: 1
extends: h100
name: h100-sxm
description: NVIDIA H100 SXM5 80 GB (Hopper)
sources:
  - SMs, boost clock, the HBM3 interface of 3352 GB/s and power are from NVIDIA's Hopper whitepaper.
  - The rest is as on the H100 PCIe.
gpu:
  cores: 132
  clock: 1980 MHz
  l2: {clock: 1980 MHz}
  interconnect: {clock: 1980 MHz}
  dram: {clock: 2619 MHz}
power: 700 W
