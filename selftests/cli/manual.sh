#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What can be checked of the manual with no guest. selftests/kmod/manual.sh runs its commands.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
pages=("$top"/README.md "$top"/CHANGELOG.md "$top"/docs/*/*.md)

each_option_in_an_example_exists() {
	awk '/^```/ { inside = /sh$/; next } inside' "${pages[@]}" >examples
	bash -n examples
	sed -nE "s/'[^']*'|\"[^\"]*\"//g; s/ +[#|].*//; s/ -- .*//; s/^(sudo |build\/)?kwatt //p" examples >commands
	holds "the examples" "$(wc -l <commands) > 30"
	while read -r command words; do
		for word in $words; do
			[[ $word != -* ]] || says " ${word}[ ,=]" kwatt "$command" --help
		done
	done <commands
}

each_link_leads_somewhere() {
	for page in "${pages[@]}"; do
		grep -oE '\]\([^):]+\)' "$page" | tr -d '])(' | while IFS='#' read -r file anchor; do
			target=$(dirname "$page")/${file:-$(basename "$page")}
			[ -e "$target" ] || fail "$page links to $file"
			[ -z "$anchor" ] || sed -n 's/^#* //p' "$target" | tr 'A-Z ' a-z- | tr -dc 'a-z0-9_\n-' | grep -qx -- "$anchor" ||
				fail "$page links to $file#$anchor"
		done
	done
}

run_test each_option_in_an_example_exists
run_test each_link_leads_somewhere
finish
