# SPDX-License-Identifier: GPL-2.0
i386_system_ss.add(files(
  'amd.c',
  'counter.c',
  'cpuid.c',
  'device.c',
  'events.c',
  'intel.c',
  'lbr.c',
  'leaf.c',
  'msr.c',
  'power.c',
  'profile.c',
  'qos.c',
  'stale.c',
  'storage.c',
  'uncore.c',
))
