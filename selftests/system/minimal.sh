#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A kernel with none of what is optional. It is only configured, so the module is built and not booted.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

it_builds_without_ftrace_cpufreq_powercap_and_cgroups() {
	kernel=$("$top/scripts/fetch" kernel minimal amd64 2>fetch.log) || fail "$(cat fetch.log)"
	! grep -E '^CONFIG_(FTRACE|CPU_FREQ|POWERCAP|CGROUPS|BLOCK)=' "$kernel/build/.config" || fail "it is not minimal"
	modules=$("$top/scripts/build-modules" minimal amd64 2>build.log) || fail "$(cat build.log)"
	! grep -E 'kmod/.*warning' build.log || fail "it warns"
	nm -u "$modules/kwatt.ko" >needs
	says hwmon_device_register cat needs
	! grep -E 'ftrace|cpufreq|powercap|cgroup|kernfs' needs || fail "it needs what is not there"
}

run_test it_builds_without_ftrace_cpufreq_powercap_and_cgroups
finish
