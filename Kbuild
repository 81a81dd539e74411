# SPDX-License-Identifier: GPL-2.0-only
obj-m := kwatt.o
kwatt-y := kmod/main.o kmod/attrib/profile.o
kwatt-y += $(addprefix kmod/core/, api.o bins.o counter.o cpu.o energy.o estimate.o hooks.o lap.o meter.o model.o \
	probe.o setup.o slopes.o sum.o watch.o window.o)
kwatt-y += $(addprefix kmod/os/, net.o stats.o)
kwatt-y += $(addprefix kmod/cap/, cap.o control.o idle.o qos.o steps.o)
kwatt-y += $(addprefix kmod/views/, hwmon.o netlink.o pmu.o report.o stream.o sysfs.o)
kwatt-$(CONFIG_BLOCK) += kmod/os/disk.o
kwatt-$(CONFIG_CGROUPS) += $(addprefix kmod/attrib/, accounts.o ended.o processes.o usage.o) kmod/views/cgroups.o
kwatt-$(CONFIG_POWERCAP) += kmod/views/powercap.o
ccflags-y := -I$(src)/include -I$(src)/kmod

# For compat.h, which cannot test for an enum.
ccflags-y += $(shell grep -qs IRQ_COUNT_MAX $(srctree)/arch/x86/include/asm/hardirq.h && echo -DKWATT_IRQ_COUNTS)
