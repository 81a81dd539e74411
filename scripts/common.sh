# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034
# What the scripts share: where things are, and the names of architectures.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${KWATT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kwatt}
# The kernels that are built from source, and their modules, get the compiler that Debian 12's own have.
KERNEL_CC=(CC=gcc-12 HOSTCC=gcc-12)
# Stands for the present wherever that would make two runs of a guest differ.
GUEST_DATE=2026-01-01T00:00:00Z

case $(uname -m) in
aarch64) host_arch=arm64 ;;
*) host_arch=amd64 ;;
esac

die() {
	echo "${0##*/}: $*" >&2
	exit 125
}

# Debian's name for an architecture, as the GNU tools and QEMU spell it.
cpu_of() {
	case $1 in
	amd64) echo x86_64 ;;
	arm64) echo aarch64 ;;
	*) die "unknown architecture '$1': use amd64 or arm64" ;;
	esac
}

debian_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | head -n 1
}

# Runs a command while holding the lock file $1.
locked() {
	mkdir -p "${1%/*}"
	(
		flock 9
		"${@:2}"
	) 9>"$1"
}
