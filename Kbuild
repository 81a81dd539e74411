# SPDX-License-Identifier: GPL-2.0-only
obj-m := kwatt.o
kwatt-y := $(addprefix kmod/, main.o cap.o counter.o cpu.o estimate.o governor.o hooks.o hwmon.o \
	idle.o ladder.o ledger.o limit.o live.o model.o net.o netlink.o os.o plan.o pmu.o probe.o \
	report.o sampler.o stream.o sysfs.o tally.o watch.o)
kwatt-$(CONFIG_BLOCK) += kmod/disk.o
kwatt-$(CONFIG_CGROUPS) += kmod/accounts.o kmod/charge.o
kwatt-$(CONFIG_POWERCAP) += kmod/powercap.o
ccflags-y := -I$(src)/include -I$(src)/kmod

# For compat.h, which cannot test for an enum.
ccflags-y += $(shell grep -qs IRQ_COUNT_MAX $(srctree)/arch/x86/include/asm/hardirq.h && echo -DKWATT_IRQ_COUNTS)
