// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Records, cells and numbers. Reading is most of the time that training takes,
 * and libcsv goes a byte at a time on one thread, so this splits in place.
 */

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/csv.h"

constexpr int BLOCK_BYTES = 2 * CSV_MAX_RECORD_BYTES;

static const char separators[] = ",;\t|";

/* Tops the buffer up, after what is left of the last block. */
static bool fill(struct csv *csv, GError **error)
{
	csv->held_bytes -= csv->used_bytes;
	memmove(csv->buffer, csv->buffer + csv->used_bytes, csv->held_bytes);
	csv->used_bytes = 0;
	csv->held_bytes += fread(csv->buffer + csv->held_bytes, 1, BLOCK_BYTES - csv->held_bytes, csv->file);
	if (ferror(csv->file))
		return fail_errno(error, csv->path);
	if (memchr(csv->buffer, '\0', csv->held_bytes))
		return fail(error, "%s: not UTF-8 text (is it UTF-16, compressed or a workbook?): save it as CSV in UTF-8", csv->path);
	csv->newline = csv->newline ?: memchr(csv->buffer, '\n', csv->held_bytes) ? '\n' : '\r';
	if (feof(csv->file)) {
		csv->ends_in_newline = !csv->held_bytes || g_ascii_isspace(csv->buffer[csv->held_bytes - 1]);
		csv->buffer[csv->held_bytes++] = csv->newline;
	}
	return true;
}

/* The file's start is then in the buffer, to tell its format by. "-" is standard input. */
bool csv_open(struct csv *csv, const char *path, GError **error)
{
	*csv = (struct csv){ .path = path, .file = strcmp(path, "-") ? fopen(path, "r") : stdin };
	if (!csv->file)
		return fail_errno(error, path);
	csv->buffer = g_malloc(BLOCK_BYTES + 1);
	csv->records = g_array_new(false, false, sizeof(struct csv_record));
	if (!fill(csv, error))
		return false;
	csv->used_bytes = csv->held_bytes >= 3 && !memcmp(csv->buffer, "\xef\xbb\xbf", 3) ? 3 : 0;
	return true;
}

void csv_close(struct csv *csv)
{
	if (!csv->file)
		return;
	if (csv->file != stdin)
		fclose(csv->file);
	g_free(csv->buffer);
	g_array_unref(csv->records);
}

bool csv_at_end(const struct csv *csv)
{
	return feof(csv->file) && csv->used_bytes >= csv->held_bytes;
}

/* Whether it is a file of more than @most lines. It looks only if the size allows that, and much faster than reading. */
static bool has_more_lines(const struct csv *csv, size_t most)
{
	size_t lines = 0;
	struct stat file;
	ssize_t bytes;

	if (fstat(fileno(csv->file), &file) || (size_t)file.st_size / 2 < most)
		return false;
	g_autofree char *block = g_malloc(BLOCK_BYTES);
	for (off_t at = 0; lines <= most && (bytes = pread(fileno(csv->file), block, BLOCK_BYTES, at)) > 0; at += bytes) {
		guint32 found = 0;

		_Pragma("omp simd reduction(+ : found)")
		for (ssize_t i = 0; i < bytes; i++)
			found += block[i] == '\n';
		lines += found;
	}
	return lines > most;
}

/* Past the closing quote of the cell that opens at @quote, or NULL. */
static const char *skip_quoted(const char *quote, const char *end)
{
	do {
		quote = memchr(quote + 1, '"', end - quote - 1);
	} while (quote && ++quote < end && *quote == '"');
	return quote;
}

/* The newline that ends the record, which one inside quotes does not; or NULL. */
static const char *find_record_end(const struct csv *csv, const char *start, const char *end,
				   size_t *inner_lines)
{
	const char *p = start;

	while (p < end && *p != csv->newline) {
		const char *next = p + 1;

		if (*p == '"' && (p == start || p[-1] == ' ' || strchr(separators, p[-1])))
			next = skip_quoted(p, end);
		if (!next)
			return nullptr;
		for (; p < next; p++)
			*inner_lines += *p == csv->newline;
	}
	return p < end ? p : nullptr;
}

static bool is_blank(const char *p, const char *end)
{
	while (p < end && (g_ascii_isspace(*p) || *p == ',' || *p == ';' || *p == '"'))
		p++;
	return p == end;
}

static void index_records(struct csv *csv)
{
	const char *p = csv->buffer + csv->used_bytes, *end = csv->buffer + csv->held_bytes;
	bool has_quotes = !csv->ignores_quotes && memchr(p, '"', end - p);

	while (p < end) {
		size_t inner_lines = 0;
		const char *stop = has_quotes ? find_record_end(csv, p, end, &inner_lines) :
						memchr(p, csv->newline, end - p);
		struct csv_record record = { { p, stop }, csv->lines + 1 };

		if (!stop)
			break;
		if (stop > p && stop[-1] == '\r')
			record.text.end--;
		if (!is_blank(p, stop))
			g_array_append_val(csv->records, record);
		csv->lines += 1 + inner_lines;
		p = stop + 1;
	}
	csv->used_bytes = p - csv->buffer;
}

bool csv_next_block(struct csv *csv, GError **error)
{
	if (csv->lines ? csv->lines > CSV_MAX_ROWS + 1 : has_more_lines(csv, CSV_MAX_ROWS + 1))
		return fail(error, "%s: more than %d rows", csv->path, CSV_MAX_ROWS);
	if (!feof(csv->file) && !fill(csv, error))
		return false;
	g_array_set_size(csv->records, 0);
	index_records(csv);
	return csv->held_bytes - csv->used_bytes <= (feof(csv->file) ? 0 : CSV_MAX_RECORD_BYTES) ||
	       fail_at(error, csv->path, csv->lines + 1, "a quote is never closed, or the row is over 1 MiB");
}

/* The one that makes the most cells. */
char csv_guess_separator(struct text record)
{
	size_t most = 0;
	char best = ',';

	for (const char *separator = separators; *separator; separator++) {
		size_t cells = 0;

		for (struct text rest = record; csv_has_cell(rest); cells++)
			csv_cut_cell(&rest, *separator);
		if (cells > most) {
			most = cells;
			best = *separator;
		}
	}
	return best;
}

static struct text trim(struct text text)
{
	while (text.start < text.end && g_ascii_isspace(*text.start))
		text.start++;
	while (text.start < text.end && g_ascii_isspace(text.end[-1]))
		text.end--;
	return text;
}

/* Takes the next cell off @rest, without its quotes and the spaces around it. A space for @separator is any run of blanks. */
struct text csv_cut_cell(struct text *rest, char separator)
{
	const char *start = rest->start, *closed = nullptr, *stop;

	if (!csv_has_cell(*rest))
		return (struct text){ rest->end, rest->end };
	while (start < rest->end && (*start == ' ' || (*start == '\t' && separator == ' ')))
		start++;
	if (start < rest->end && *start == '"')
		closed = skip_quoted(start, rest->end);
	stop = closed ?: start;
	stop = (stop < rest->end ? memchr(stop, separator, rest->end - stop) : nullptr) ?: rest->end;
	if (separator == ' ' && stop > (closed ?: start))
		stop = memchr(closed ?: start, '\t', stop - (closed ?: start)) ?: stop;
	rest->start = stop + 1;
	if (closed && trim((struct text){ closed, stop }).start == stop)
		return trim((struct text){ start + 1, closed - 1 });
	return trim((struct text){ start, stop });
}

/* Whether all of @text matches. A file asks thousands of times, so @pattern, which must be a constant, is compiled once. */
bool matches(const char *pattern, const char *text)
{
	static GHashTable *compiled;
	GRegex *regex;

#pragma omp critical(patterns)
	{
		compiled = compiled ?: g_hash_table_new(nullptr, nullptr);
		regex = g_hash_table_lookup(compiled, pattern);
		if (!regex) {
			g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern);

			regex = g_regex_new(whole, G_REGEX_RAW, 0, nullptr);
			g_hash_table_insert(compiled, (char *)pattern, regex);
		}
	}
	return text[0] && g_regex_match(regex, text, 0, nullptr);
}

/* Valid UTF-8, with doubled quotes made single. */
char *csv_cell_string(struct text cell)
{
	g_autofree char *valid = g_utf8_make_valid(cell.start, cell.end - cell.start);
	GString *string = g_string_new(valid);

	g_string_replace(string, "\"\"", "\"", 0);
	return g_string_free(string, false);
}

/* Adds a comma and a cell that reads back as text, also in a spreadsheet. NULL adds nothing. */
void csv_append_text(GString *line, const char *text)
{
	g_autoptr(GString) cell = g_string_new(text);

	if (!text)
		return;
	if (text[0] && strchr("=+-@\t\r", text[0]))
		g_string_prepend_c(cell, '\'');
	if (strpbrk(text, "\",;|\t\r\n#")) {
		g_string_replace(cell, "\"", "\"\"", 0);
		g_string_append_c(g_string_prepend_c(cell, '"'), '"');
	}
	g_string_append_printf(line, ",%s", cell->str);
}

/* Adds a comma and the number, or an empty cell for NaN. */
void csv_append_number(GString *line, const char *format, double value)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE] = "";

	if (!isnan(value))
		snprintf(digits, sizeof(digits), format, value);
	g_string_append(g_string_append_c(line, ','), digits);
}

static enum number_kind parse_any_number(struct text cell, double *value)
{
	static const char *const missing[] = {
		"", "-", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "<not counted>",
		"<not supported>", "unavailable", "unknown", nullptr
	};
	size_t length = cell.end - cell.start;
	char copy[64], *stop, *comma;

	*value = NAN;
	if (length >= sizeof(copy))
		return NUMBER_TEXT;
	for (size_t i = 0; i < length; i++)
		copy[i] = g_ascii_tolower(cell.start[i]);
	/* Fortran and Ada fill a field that overflows with stars. */
	while (length && copy[length - 1] == '*')
		length--;
	copy[length] = '\0';
	if (!g_ascii_isdigit(copy[0]) && g_strv_contains(missing, copy))
		return NUMBER_MISSING;

	comma = strchr(copy, ',');
	if (comma)
		*comma = '.';
	*value = g_ascii_strtod(copy, &stop);
	if (*stop || !isfinite(*value)) {
		bool is_infinite = !*stop && isinf(*value);

		*value = NAN;
		return is_infinite ? NUMBER_INFINITE : NUMBER_TEXT;
	}
	if (!comma)
		return strchr(copy, '.') ? NUMBER_POINT : NUMBER_PLAIN;
	if (stop - comma == 4 && fabs(*value) >= 1 && fabs(*value) < 1000)
		return NUMBER_AMBIGUOUS;
	return NUMBER_COMMA;
}

static inline const char *read_digits(const char *p, guint64 *digits)
{
	for (; (unsigned char)(*p - '0') < 10; p++)
		*digits = *digits * 10 + (*p - '0');
	return p;
}

/*
 * Takes the next cell off @rest as a number. Up to 15 plain digits and their
 * power of ten are both exact as doubles, so one division rounds as strtod does.
 */
enum number_kind csv_cut_number(struct text *rest, char separator, double *value)
{
	static const double tens[] = {
		1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15
	};

	if (csv_has_cell(*rest)) {
		bool negative = *rest->start == '-';
		const char *start = rest->start + negative;
		guint64 digits = 0;
		const char *point = read_digits(start, &digits);
		const char *stop = *point == '.' ? read_digits(point + 1, &digits) : point;

		if (point > start && stop - start <= 15 + (stop > point) &&
		    (stop == rest->end || *stop == separator)) {
			*value = negative ? -(double)digits : digits;
			rest->start = stop + 1;
			if (stop == point)
				return NUMBER_PLAIN;
			*value /= tens[stop - point - 1];
			return NUMBER_POINT;
		}
	}
	return parse_any_number(csv_cut_cell(rest, separator), value);
}
