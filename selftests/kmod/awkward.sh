#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC2016
# One by one, the ways in which real machines are less kind than the plain rig. It needs the laptop's CPUs, and --icount.
# shellcheck source=selftests/kmod/capping.sh
. "$(dirname "$0")/capping.sh"

# The total of a column over the rows, as a rate.
total() {
	over run.csv "{ sum += v(\"share\") * v(\"$1\") } END { print sum }"
}

record() {
	kwatt record --meter none --window 200 -o run.csv "$@" 2>err || fail "$(cat err)"
}

the_default_model_is_at_its_most_where_all_cores_can_stay() {
	fresh none machine=laptop
	load --default --idle-watts 5 --max-watts 45
	busy 0 1 2 3 4 5 6 7
	usleep 1200000
	near "full load" "$(zone_watts 1000)" 45 2
}

a_raw_event_counts_on_both_core_types() {
	fresh none machine=laptop
	record -e raw=r1 -e spare -- sh -c 'spin 0 400 & spin 7 400; wait'
	near "the raw event" "$(total raw)" "$(total instructions)" 1
	linear_model 1 big 1e-9 >big.json
	refuses "no PMU of CPU 4 has counter 'big': use" kwatt load big.json -e big=rig/spare/
}

# memory_traffic_is_counted PMU
memory_traffic_is_counted() {
	fresh none "pmu=$1"
	if [ "$1" = zen ]; then
		trap 'umount /proc/cpuinfo' EXIT
		printf 'vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel name\t: AMD EPYC 7763\n' >cpuinfo
		mount --bind cpuinfo /proc/cpuinfo
	fi
	record -- spin 1 400
	near "reads in 1000 cycles" "$(calc "1000 * $(total memory_reads) / $(total cycles)")" 2 1
}

# busy_time_is_right PERCENT BUSY_US
busy_time_is_right() {
	load_linear 0 cpu_util_pct 0.8
	spin 1 3000 "$2" &
	usleep 300000
	read -r before_ns <"$RIG/busy_ns"
	watts=$(zone_watts 2400)
	read -r ns <"$RIG/busy_ns"
	wait
	near "busy CPUs" "$watts / 10" "($ns - $before_ns) / 2.4e9" "$1"
}

# The kernel keeps the tick through these sleeps, and from Linux 7.2 its own idle time is then only sampled.
short_sleeps_are_not_busy_time() {
	fresh none cpuidle=1
	busy_time_is_right 4 6500
}

a_wait_to_run_after_a_sleep_is_not_taken_off_twice() {
	fresh none wake_steal_us=1000
	busy_time_is_right 5 5000
}

stolen_time_is_not_busy_time() {
	fresh none steal_pct=30
	load_linear 0 cpu_util_pct 0.8
	busy 1 2 3
	usleep 300000
	near "busy CPUs" "$(zone_watts 1000) / 10" 2.1 3
}

a_kvm_hosts_guests_keep_the_pmu() {
	fresh none
	trap 'rm -r /etc/libvirt' EXIT
	fake /etc/libvirt/qemu web.xml='<domain/>'
	record -- sh -c 'kwatt counters >offered'
	says "^4 hardware events fit now" cat offered
	says "KVM host" cat err
	record -e cycles -d 0.3
	holds "cycles that were asked for" "$(total cycles) > 0"
}

the_sweep_loads_cores_before_their_siblings() {
	fresh none
	trap 'rm /usr/bin/stress-ng' EXIT
	printf '#!/bin/sh\necho "$3" >>%s/lists\nexec fake-stress "$@"\n' "$PWD" >/usr/bin/stress-ng
	chmod +x /usr/bin/stress-ng
	kwatt calibrate -o model.json --lag 0 --budget 4 --window 50 >out 2>&1 || fail "$(tail out)"
	says "^0,2,4,6$" cat lists
}

calibration_goes_on_past_a_meter_that_does_not_follow() {
	fresh none
	trap 'umount /sys/class/hwmon; rm /usr/bin/stress-ng' EXIT
	ln -s /usr/bin/fake-stress /usr/bin/stress-ng
	mount -t tmpfs none /sys/class/hwmon
	fake /sys/class/hwmon/hwmon0 name=power_meter power1_average=90000000
	ln -s /sys/devices/platform/kwatt_rig/hwmon/hwmon* /sys/class/hwmon/hwmon1
	(while usleep 300000; do echo $((90000000 + $(cut -d. -f1 /proc/uptime) % 3 * 500000)) 1<>/sys/class/hwmon/hwmon0/power1_average; done) &
	kwatt calibrate -o model.json --budget 29 --window 100 >out 2>&1 || fail "$(tail out)"
	kill $!
	says "power_meter .* does not follow .*trying the next" cat out
	says "measuring wall power with kwatt_rig" cat out
}

# Only the top step boosts, and this cap lies between its power at its number and its true power.
a_cap_knows_that_the_top_step_boosts() {
	fresh fast turbo_khz=2600000,2600000
	linear_model 3 cycles 1.5e-9 | sed 's/"pstates": \[/&{"freq_khz": 600000, "busy_watts": 0, "regions": [{"intercept": 10}]},/; s/{"busy_watts": 40/{"freq_khz": 1400000, "busy_watts": 40/' >model.json
	load model.json
	kwatt cap 28 --force --guard 0 >/dev/null
	busy 0 1 2 3 4 5 6 7
	usleep 1000000
	watts=$(zone_watts 2000)
	kwatt cap off >/dev/null
	holds "power" "$watts <= 28 * 1.005 && $watts > 26"
}

the_self_test_fails_on_a_rig_that_lies() {
	fresh notify lie_pct=8
	refuses "problem +instructions +one CPU: .*\+[78]\.[0-9]%" kwatt doctor --self-test
	fresh none machine=laptop
	linear_model 9 | sed 's/"name": "linear"/&, "meter_scope": "package", "held_out_error_pct": {"unseen": 2}/' >flat.json
	load flat.json
	refuses "problem +power" kwatt doctor --self-test
}

run_test the_default_model_is_at_its_most_where_all_cores_can_stay
run_test a_raw_event_counts_on_both_core_types
run_test memory_traffic_is_counted arm
run_test memory_traffic_is_counted zen
run_test short_sleeps_are_not_busy_time
run_test a_wait_to_run_after_a_sleep_is_not_taken_off_twice
run_test stolen_time_is_not_busy_time
run_test a_kvm_hosts_guests_keep_the_pmu
run_test the_sweep_loads_cores_before_their_siblings
run_test calibration_goes_on_past_a_meter_that_does_not_follow
run_test a_cap_knows_that_the_top_step_boosts
run_test the_self_test_fails_on_a_rig_that_lies
finish
