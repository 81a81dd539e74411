#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The default method's error on the public traces, split as docs/reference/accuracy.md says.
# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

NAMES='a15-cbench a15-powmon cluster-upm opteron-6140 xeon-e5-2640 xeon-kepler xeon-x5650'
ERRORS=$(mktemp)

# Takes the protocol, seen or unseen.
fold_of_each_row() {
	perl -MCompress::Zlib=crc32,adler32 -e '
		chomp(my ($header, @rows) = <STDIN>);
		my @names = split /,/, $header;
		my ($at) = grep { $names[$_] eq "workload" } 0 .. $#names;
		my $block = (grep { $_ eq "time_s" } @names) ? 20 : 1;
		my @workloads = map { (split /,/)[$at // 0] } @rows;
		my (%rank, $count);
		$rank{$_} //= $count++ for sort @workloads;
		for my $i (0 .. $#rows) {
			print $ARGV[0] eq "seen" ? adler32(pack "N", crc32(int($i / $block))) % 2 :
			      defined $at ? $rank{$workloads[$i]} % 5 : int($i * 5 / @rows), "\n";
		}' "$1" <"$trace"
}

# held_out_error_pct PROTOCOL
# shellcheck disable=SC2016
held_out_error_pct() {
	{ echo header; fold_of_each_row "$1"; } >folds
	sed 1d folds | sort -u | while read -r fold; do
		awk -v fold="$fold" '{ getline own <"folds" } own != fold { print >"training.csv" }
			own == fold || NR == 1 { print >"test.csv" }' "$trace"
		train training.csv -o model.json --no-validate
		# Labels would tell the model where its history starts afresh.
		awk -F, -v OFS=, 'NR == 1 { for (i = 1; i <= NF; i++) label[i] = $i ~ /^(workload|machine|run)$/ }
			NR > 1 { for (i = 1; i <= NF; i++) if (label[i]) $i = "x" } 1' test.csv >blind.csv
		echo "$(error_pct model.json blind.csv) $(($(wc -l <test.csv) - 1))"
	done | awk '{ sum += $1 * $2; rows += $2 } END { print sum / rows }'
}

# The README's figures are geometric means over the seven, given to one decimal.
the_readmes_error_holds() {
	[ "$1" = seen ] && phrase='mean error' || phrase='on new ones'
	quoted=$(grep -oE "[0-9.]+% $phrase" "$top/README.md" | cut -d% -f1)
	for name in $NAMES; do
		need_trace "$name.csv"
		echo "$name $(held_out_error_pct "$1")" | tee -a "$ERRORS.$1"
	done
	mean=$(awk '{ sum += log($2) } END { print exp(sum / NR) }' "$ERRORS.$1")
	holds "the mean" "$mean < $quoted + 0.05 && $mean >= $quoted - 0.05"
}

the_printed_error_is_near_the_true_one() {
	for name in $NAMES; do
		need_trace "$name.csv"
		train "$trace" -o printed.json
		ratio=$(calc "$(jq .held_out_error_pct.unseen printed.json) / $(awk -v name="$name" '$1 == name { print $2 }' "$ERRORS.unseen")")
		echo "$name $ratio"
		holds "$name" "$ratio < 1.3 && $ratio > 1 / 1.3"
	done
}

run_test the_readmes_error_holds seen
run_test the_readmes_error_holds unseen
run_test the_printed_error_is_near_the_true_one
rm -f "$ERRORS"*
finish
