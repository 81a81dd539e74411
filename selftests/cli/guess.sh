#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The model that needs no meter.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# machine CPUINFO CPUS [FILE=TEXT...]: what it would show under ./root.
machine() {
	rm -rf root
	mkdir -p root/proc root/sys/devices/system/cpu/cpu0
	printf '%b\n' "$1" >root/proc/cpuinfo
	echo "0-$(($2 - 1))" >root/sys/devices/system/cpu/online
	for pair in "${@:3}"; do
		printf '%b' "${pair#*=}" | install -D /dev/stdin "root/sys/${pair%%=*}"
	done
}

# guesses PATTERN LEAST-IDLE MOST-IDLE LEAST-FULL MOST-FULL [ARGUMENT...]
guesses() {
	[ $# -gt 5 ] || set -- "$@" --root root
	kwatt guess --json "${@:6}" >guess.json
	says "$1" jq -r .origin guess.json
	holds "$(jq -c . guess.json)" "$(jq -r '.curve | "\(first.watts) >= '"$2"' && \(first.watts) <= '"$3"' && \(last.watts) >= '"$4"' && \(last.watts) <= '"$5"'"' guess.json)"
}

the_coefficients_are_the_fit_and_err_as_the_manual_says() {
	servers=${KWATT_DATA:-$top/../shared}/machines/servers.csv
	[ -e "$servers" ] || { echo "no machines/ under KWATT_DATA"; exit "$SKIP"; }
	"$top/build/fit-guess" "$servers" >coefficients.c 2>errors
	cat errors
	paste <(grep -oE -- '-?[0-9]+\.[0-9]{4}' coefficients.c) <(grep -oE -- '-?[0-9]+\.[0-9]{4}' "$top/user/guess/coefficients.c") |
		awk '{ d = $1 - $2 } d > 0.001 || d < -0.001 || NF != 2 { exit 1 }' || fail "the coefficients are stale"
	near "the held-out error" "$(sed -n 's/A known.*error \([0-9.]*\)%.*/\1/p' errors)" "$(sed -n 's/^| A known generation | \([0-9.]*\)%.*/\1/p' "$top/docs/reference/guessing.md")" 1
}

names_are_known_as_proc_cpuinfo_and_clouds_spell_them() {
	while IFS='|' read -r name generation; do
		says "x $generation," kwatt guess --cpu "$name"
	done <<-EOM
	Intel(R) Xeon(R) Platinum 8259CL CPU @ 2.50GHz|Cascade Lake
	Intel(R) Xeon(R) CPU E5-2686 v4 @ 2.30GHz|Broadwell
	Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz|Sandy Bridge
	Intel(R) Xeon(R) CPU           X5650  @ 2.67GHz|Westmere
	Intel(R) Xeon(R) CPU E7- 4870  @ 2.40GHz|Westmere
	INTEL(R) XEON(R) PLATINUM 8581C CPU @ 2.10GHz|Emerald Rapids
	Intel(R) Xeon(R) Platinum 8488C|Sapphire Rapids
	Intel(R) Xeon(R) 6975P-C|Granite Rapids
	Intel(R) Xeon(R) 6740E|Sierra Forest
	Intel Xeon Processor (Skylake, IBRS)|Skylake
	AMD EPYC 9R14|Zen 4
	AMD EPYC 7R32|Zen 2
	AMD EPYC 7B13 64-Core Processor|Zen 3
	AMD EPYC-Milan Processor|Zen 3
	AMD EPYC 9734 112-Core Processor|Zen 4c
	AMD EPYC 9575F 64-Core Processor|Zen 5
	AMD Opteron(tm) Processor 6140|Magny-Cours
	Neoverse-V2|later Neoverse
	EOM
}

an_unknown_cpu_gets_a_sane_figure_and_a_wider_band() {
	server=(--chips 2 --cores 32 --threads 64 --mhz 2500 --memory-gb 128)
	guesses "Cascade Lake" 50 120 250 450 --cpu 'Xeon Gold 6226R' "${server[@]}"
	known_pct=$(jq .band_pct guess.json)
	guesses "an unknown CPU" 50 150 250 500 --cpu 'Acme 9000' "${server[@]}"
	holds "the band" "$(jq .band_pct guess.json) > 1.5 * $known_pct"
	refuses "no fewer threads than cores" kwatt guess --cpu x --cores 8 --threads 4
	refuses "go with its --cpu" kwatt guess --cores 8
}

# Published figures for AWS are 0.74 to 3.5 W a vCPU, and 0.4 W for each GB.
a_vm_gets_its_share_of_a_host() {
	machine 'model name\t: Intel(R) Xeon(R) Platinum 8259CL CPU @ 2.50GHz\nflags\t: fpu hypervisor' 4
	guesses "VM with 4 of the 96 threads.*Cascade Lake" 3 8 14 28
	machine 'model name\t: Intel(R) Xeon(R) Platinum 8259CL CPU @ 2.50GHz\nflags\t: fpu hypervisor' 1
	guesses "VM" 0.75 2 3.5 7
	machine 'cpu family\t: 6\nmodel\t\t: 207\nmodel name\t: Intel(R) Xeon(R) Processor\nflags\t: fpu hypervisor' 2
	guesses "Emerald Rapids" 1.5 4 6 12
	machine 'CPU implementer\t: 0x41\nCPU part\t: 0xd0c' 4 'class/dmi/id/sys_vendor=Amazon EC2' class/dmi/id/product_name=m6g.xlarge
	guesses "VM.*Neoverse N1" 2 8 6 20
}

boards_laptops_and_desktops_are_known_by_their_kind() {
	machine 'CPU part\t: 0xd08' 4 'firmware/devicetree/base/compatible=raspberrypi,4-model-b\0brcm,bcm2711\0'
	guesses "Raspberry Pi 4" 2.29 2.29 6.82 6.82
	machine 'CPU part\t: 0xd05' 4 'firmware/devicetree/base/compatible=hardkernel,odroid-c4\0amlogic,sm1\0'
	guesses "unknown board with 4 cores .hardkernel,odroid-c4" 1 4 4 10
	machine 'model name\t: 13th Gen Intel(R) Core(TM) i7-1365U' 12 class/dmi/id/chassis_type=10
	guesses "laptop with a CPU of 15 W, by its name" 3 8 15 30
	machine 'model name\t: AMD Ryzen 9 7950X 16-Core Processor' 32 class/dmi/id/chassis_type=3 \
		class/powercap/intel-rapl:0/name=package-0 class/powercap/intel-rapl:0/constraint_0_power_limit_uw=170000000
	guesses "desktop with a CPU of 170 W, by RAPL" 30 80 200 280
}

the_users_figures_override_it() {
	printf 'cpu_util_pct\n0\n25\n100\n' >loads.csv
	estimates() {
		kwatt guess --cpu 'EPYC 7763' "$@" -o model.json >/dev/null
		kwatt predict model.json loads.csv 2>err | awk -F, 'NR > 1 { printf "%.1f\n", $1 }' | xargs
	}
	equal "two ends" "$(estimates --idle-watts 10 --max-watts 50)" "10.0 20.0 50.0"
	equal "a table" "$(estimates --curve '0=50, 50%=140 W,100=200')" "50.0 95.0 200.0"
	says " 80.0$" estimates --max-watts 80
	says "uncalibrated" cat err
	refuses "the load does not rise, or the watts fall" kwatt guess --curve 0=50,50=40,100=60
	refuses "from a load of 0 to 100" kwatt guess --curve 10=50,100=60
}

run_test the_coefficients_are_the_fit_and_err_as_the_manual_says
run_test names_are_known_as_proc_cpuinfo_and_clouds_spell_them
run_test an_unknown_cpu_gets_a_sane_figure_and_a_wider_band
run_test a_vm_gets_its_share_of_a_host
run_test boards_laptops_and_desktops_are_known_by_their_kind
run_test the_users_figures_override_it
finish
