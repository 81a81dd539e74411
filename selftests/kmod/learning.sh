#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# kwatt learn as a service, on the rig's laptop. selftests/system/packages.sh runs it for longer, under systemd.
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=selftests/kmod/working.sh
. "$(dirname "$0")/working.sh"

SAVED=/var/lib/kwatt

start_learner() {
	kwatt learn "$@" >>/tmp/learn.log 2>&1 &
	echo $! >/tmp/learner
}

stop_learner() {
	kill "-$1" "$(cat /tmp/learner)"
	while grep -qs '^State:.[^Z]' "/proc/$(cat /tmp/learner)/status"; do
		sleep 1
	done
}

an_idle_machine_moves_the_guess_to_its_meter() {
	says "uncalibrated: guessed for" kwatt restore
	refuses "drifted" kwatt verify -d 5 --tolerance 40
	start_learner
	sleep 70
	kwatt status | tee out
	says "^learner: +learning beside rapl, for package power" cat out
	says "^model: +default .a guess, moved" cat out
	says "^covers: +package" cat out
	says "^error: +uncalibrated" cat out
	# The slope is still a guess, so the readings are taken without verify, which is itself a load.
	package=$(dirname "$(grep -lx package-0 /sys/class/powercap/*/name)")
	read -r before_uj <"$ZONE/energy_uj"
	read -r true_before_uj <"$package/energy_uj"
	sleep 10
	read -r uj <"$ZONE/energy_uj"
	read -r true_uj <"$package/energy_uj"
	echo "$((uj - before_uj)) uJ, and $((true_uj - true_before_uj)) by the meter"
	near "idle energy" $((uj - before_uj)) $((true_uj - true_before_uj)) 10
	refuses "another kwatt learn" kwatt learn
}

varied_work_calibrates_it() {
	error_after 480
	kwatt status
	echo "$error_pct% after eight minutes"
	holds "the error" "$error_pct < 5"
	says "^model: +learned" kwatt status
	says "^live error: +[0-9.]+% beside the meter, which was last seen [0-9]+ s ago" as-user none kwatt status
	says "^kwatt_live_error_ratio 0\.0" kwatt metrics --no-cgroups
}

# The kernel ends its recording at once, but a learner in the middle of a fit says so only afterwards.
comes_to_say() {
	for _ in $(seq 60); do
		! kwatt status | grep -qE "^learner: +$1" || return 0
		sleep 1
	done
	says "^learner: +$1" kwatt status
}

it_gives_way_to_a_recording_and_comes_back() {
	kwatt record -d 3 -o trace.csv
	comes_to_say "giving way"
	sleep 8
	says "^learner: +learning" kwatt status
}

it_goes_on_under_a_cap() {
	before=$(kwatt status --json | sed -n 's/.*"windows": \([0-9]*\).*/\1/p')
	kwatt cap 8 >/dev/null
	# Under emulation a fit can take longer than a batch.
	work 120
	says "throttled: +[1-9][0-9.]* s" kwatt cap
	kwatt cap off >/dev/null
	holds "its windows" "$(kwatt status --json | sed -n 's/.*"windows": \([0-9]*\).*/\1/p') >= $before + 20"
}

a_kill_or_a_full_disk_loses_no_model() {
	stop_learner KILL
	! kwatt status | grep ^learner || fail "it seems to be running"
	md5sum $SAVED/learned.* >sums
	dd if=/dev/zero of=$SAVED/filler bs=4096 2>/dev/null || true
	echo 115 >$RIG/drift_pct
	start_learner
	work 60
	stop_learner TERM
	echo 100 >$RIG/drift_pct
	says "not saved.*No space" cat /tmp/learn.log
	md5sum -c sums
	rm $SAVED/filler
	kwatt unload
	says "loaded learned \(held-out error" kwatt restore
}

a_saved_model_is_only_checked() {
	load --default --idle-watts 50 --max-watts 90 --save
	start_learner
	work 45
	says "^model: +default" kwatt status
	says "^learner: +checking the saved model" kwatt status
	says "^live error: +[0-9]{3}" kwatt status
	stop_learner TERM
	start_learner --replace-saved
	work 45
	stop_learner TERM
	says '"name": "learned"' cat $SAVED/model.json
}

mkdir -p $SAVED
mount -t tmpfs -o size=4m tmpfs $SAVED
fresh none machine=laptop $MIXES
run_test an_idle_machine_moves_the_guess_to_its_meter
run_test varied_work_calibrates_it
run_test it_gives_way_to_a_recording_and_comes_back
run_test it_goes_on_under_a_cap
run_test a_kill_or_a_full_disk_loses_no_model
run_test a_saved_model_is_only_checked
sed 's/^/# /' /tmp/learn.log
finish
