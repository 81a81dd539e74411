/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KWATT_CSV_H
#define KWATT_CSV_H

#include <stdio.h>

#include "fail.h"

constexpr int CSV_MAX_RECORD_BYTES = 1 << 20;
constexpr int CSV_MAX_ROWS = 100000000;

/* Not NUL-terminated, but always followed by a readable byte that is no digit. */
struct text {
	const char *start;
	const char *end;
};

struct csv_record {
	struct text text;
	size_t line;
};

/* Reads a file in blocks of whole records, so that threads can share a block. */
typedef struct csv {
	const char *path;
	FILE *file;
	char *buffer;
	size_t held_bytes;
	size_t used_bytes;
	size_t lines;
	char newline;
	bool ends_in_newline;
	bool ignores_quotes;	/* so that each line is a record */
	GArray *records;	/* of the present block, without blank ones */
} Csv;

enum number_kind {
	NUMBER_PLAIN = 0,
	NUMBER_POINT,		/* 1.5 */
	NUMBER_COMMA,		/* 1,5 */
	NUMBER_AMBIGUOUS,	/* 1,500, read as 1.5 */
	NUMBER_INFINITE,	/* this and the rest are read as NaN */
	NUMBER_MISSING,		/* empty, NA and the like */
	NUMBER_TEXT,
	NUMBER_KINDS
};

[[nodiscard]]
bool csv_open(struct csv *csv, const char *path, GError **error);
[[nodiscard]]
bool csv_next_block(struct csv *csv, GError **error);
bool csv_at_end(const struct csv *csv);
void csv_close(struct csv *csv);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Csv, csv_close)

char csv_guess_separator(struct text record);
struct text csv_cut_cell(struct text *rest, char separator);
enum number_kind csv_cut_number(struct text *rest, char separator, double *value);
bool csv_parse_time(struct text cell, double *seconds);
bool matches(const char *pattern, const char *text);
char *csv_cell_string(struct text cell);
void csv_append_text(GString *line, const char *text);
void csv_append_number(GString *line, const char *format, double value);

static inline struct text text_of(const char *string)
{
	return (struct text){ string, string + strlen(string) };
}

static inline bool csv_has_cell(struct text rest)
{
	return rest.start <= rest.end;
}

static inline bool text_equal(struct text a, struct text b)
{
	return a.end - a.start == b.end - b.start && !memcmp(a.start, b.start, a.end - a.start);
}

#endif /* KWATT_CSV_H */
