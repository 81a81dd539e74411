# SPDX-License-Identifier: GPL-2.0-only
obj-m := kwatt.o
kwatt-y := $(addprefix kmod/, main.o counter.o cpu.o disk.o estimate.o hooks.o hwmon.o ledger.o \
	limit.o model.o net.o netlink.o os.o plan.o probe.o sampler.o stream.o sysfs.o tally.o)
ccflags-y := -I$(src)/include -I$(src)/kmod
