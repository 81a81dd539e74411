#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
# Runs each page's ```sh blocks in order, as a reader would. selftests/cli/manual.sh checks what cannot run here.
#
# usage: manual.sh README GUIDES-DIRECTORY
# shellcheck source=selftests/kmod/lib.sh
. "$(dirname "$0")/lib.sh"

# Long commands are cut short, and the reader quits top.
sudo() {
	case "$1 ${2-}" in
	'kwatt calibrate') "$@" --window 100 --budget 32 2>&1 | grep -v ^step | tail -n 12 | grep -B 12 '^loaded' ;;
	'kwatt verify') "$@" -d 5 ;;
	'kwatt record') eval "$(echo "$*" | sed 's/-d 70/-d 7/')" ;;
	'kwatt top') "$@" -n 1 ;;
	*) "$@" ;;
	esac
}

# follows PAGE [RIG-PARAMETER...]: on a machine that has just booted.
follows() {
	awk '/^```/ { inside = $0 == "```sh"; next } inside' "$top/$1" >commands
	shift
	[ -s commands ] || fail "it has no commands"
	rm -rf /var/lib/kwatt
	fresh fast "$MIXES,light:800:0:0,heavy:2400:0:0" "$@"
	kwatt restore
	while read -r command <&3; do
		echo "\$ $command"
		eval "$command"
	done 3<commands
}

cat >/usr/bin/stress-ng <<-'EOM'
#!/bin/sh
[ "$1" = --quiet ] || set -- --quiet --taskset "0-$(($2 - 1))" --temp-path /tmp "$@"
exec fake-stress "$@"
EOM
chmod +x /usr/bin/stress-ng
run_test follows "$1"
run_test follows "$2/vm.md"
run_test follows "$2/laptop.md" sensors=laptop
run_test follows "$2/board.md" sensors=board
run_test follows "$2/developer.md"
run_test follows "$2/researcher.md"
run_test follows "$2/governor.md"
finish
