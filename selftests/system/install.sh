#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# make install from a clone, and whether what it installs is in step with the commands.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
to=$stage/root/opt/kw
commands=$(kwatt --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')

options_of() {
	kwatt "$1" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p'
}

a_clone_installs_a_tool_that_works_without_it() {
	git clone -q "file://$top" clone
	MAKEFLAGS='' make -s -C clone install DESTDIR="$stage/root" PREFIX=/opt/kw CFLAGS=-O0
	rm -rf clone
	equal "what is outside the prefix" "$(cd "$stage/root" && echo ./* ./*/*)" "./opt ./opt/kw"
	equal "runtimes of the compiler that it needs" "$(readelf -d "$to/bin/kwatt" | grep -E 'libgomp|libgcc')" ""
	printf 'cpu_util_pct,watts\n0,5\n50,10\n100,15\n' >trace.csv
	"$to/bin/kwatt" train trace.csv --method gpm --no-validate -o model.json >/dev/null
	says "^10.0000" "$to/bin/kwatt" predict model.json trace.csv
	says "^ExecStart=/opt/kw/bin/kwatt restore" cat "$to/lib/systemd/system/kwatt.service"
}

each_command_and_option_is_in_the_manual() {
	for command in $commands; do
		says "kwatt-$command \(1\)" cat "$to/share/man/man1/kwatt.1"
		says "\`${command}[ \`]" cat "$top/docs/reference/commands.md"
		tr -d '\134' <"$to/share/man/man1/kwatt-$command.1" >page
		says "^kwatt-$command - " cat page
		for option in $(options_of "$command"); do
			says "$option" cat page
		done
	done
	equal "pages" "$(grep -c '^.BR kwatt-' "$to/share/man/man1/kwatt.1")" "$(wc -w <<<"$commands")"
}

completion_of() {
	COMP_WORDS=(kwatt "$@")
	COMP_CWORD=$#
	_kwatt kwatt "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

bash_completes_them() {
	# shellcheck source=scripts/packaging/completion/kwatt
	. "$to/share/bash-completion/completions/kwatt"
	equal "commands" "$(completion_of ca)" "cap calibrate"
	equal "options" "$(completion_of cap --f)" "--force --follow"
	equal "methods" "$(completion_of train --method poo)" pooled
}

each_sysfs_file_has_its_abi_page() {
	# shellcheck disable=SC2016
	"$top/scripts/vm" --cpus 1 -- 'find /sys/devices/platform/kwatt /sys/class/powercap/kwatt:0/ /sys/module/kwatt/parameters -type f' |
		grep -vE '/(power/.*|uevent|modalias|driver_override|name)$' |
		sed -E 's/cpu[0-9]+/cpuN/; s/hwmon[0-9]+/hwmonX/; s/(power|energy)[0-9]+_/\1N_/; s/constraint_0/constraint_N/' | sort -u >files
	sed -n 's/^What:\t*//p' "$to"/share/doc/kwatt/docs/ABI/* | sort | diff - files
}

uninstall_leaves_no_file() {
	make -s -C "$top" uninstall DESTDIR="$stage/root" PREFIX=/opt/kw
	equal "files" "$(find "$stage/root" -type f)" ""
}

without_apt_the_packages_are_named() {
	mkdir bin
	ln -s "$(command -v bash)" /usr/bin/{dirname,uname,xargs,cat,echo} bin
	echo 'ID=rocky ID_LIKE="rhel fedora"' >os-release
	says "dnf install .*libnl3-devel" env PATH="$PWD/bin" KWATT_OS_RELEASE=./os-release "$top/scripts/deps" tool
}

an_older_compiler_is_refused_by_name() {
	refuses "needs GCC 16 or later, and gcc-12 is 12" env MAKEFLAGS= make -s -C "$top" user CC=gcc-12 BUILD="$PWD/build"
}

a_warning_does_not_stop_a_users_build() {
	echo '#warning from a newer compiler' >warning.h
	build=(env MAKEFLAGS= make -s -C "$top" BUILD="$PWD/build" CPPFLAGS="-include $PWD/warning.h" "$PWD/build/obj/user/main.o")
	refuses "newer compiler" "${build[@]}" WERROR=1
	says "newer compiler" "${build[@]}"
}

run_test an_older_compiler_is_refused_by_name
run_test a_warning_does_not_stop_a_users_build
run_test a_clone_installs_a_tool_that_works_without_it
run_test each_command_and_option_is_in_the_manual
run_test bash_completes_them
run_test each_sysfs_file_has_its_abi_page
run_test uninstall_leaves_no_file
run_test without_apt_the_packages_are_named
finish
