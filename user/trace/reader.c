// SPDX-License-Identifier: GPL-2.0-or-later
/* One CSV file into a trace's columns: finding the header, and reading the cells under it. */

#include <math.h>

#include "progress.h"
#include "trace/adopt.h"
#include "trace/csv.h"
#include "trace/history.h"

constexpr int MAX_TITLE_ROWS = 100;
constexpr int CHUNK_ROWS = 512;
/* The window column is cut out like a label, but only ever compared. */
#define TEXT_WINDOW	NR_LABELS
#define NR_TEXTS	(NR_LABELS + 1)

enum role { ROLE_IGNORED, ROLE_NUMBER, ROLE_TEXT, ROLE_MAYBE_TIME, ROLE_TIME };

/* The first cell of some kind, for a message. */
struct sighting {
	size_t line;
	char *text;
};

struct field {
	enum role role;
	int text;		/* a label, or TEXT_WINDOW */
	struct column *column;
	bool has_dates;
	size_t count[NUMBER_KINDS];
	struct sighting first[NUMBER_KINDS];
};

struct reader {
	struct trace *trace;
	struct csv csv;
	char separator;
	GString *header;
	GHashTable *names;
	struct field *fields;
	size_t nr_fields;
	size_t nr_named;	/* up to the last field with a name */
	bool has_text[NR_TEXTS];
	GString *previous[NR_TEXTS];
	struct sighting ragged;
};

struct shape {
	size_t cells, extent, filled, numbers;
};

static struct shape shape_of(struct text record, char separator)
{
	struct shape shape = {};

	while (csv_has_cell(record)) {
		double value;
		enum number_kind kind = csv_cut_number(&record, separator, &value);

		shape.cells++;
		shape.numbers += kind < NUMBER_MISSING;
		if (kind != NUMBER_MISSING) {
			shape.filled++;
			shape.extent = shape.cells;
		}
	}
	return shape;
}

/* The first row of names that has numbers under it. Whatever is above is a title. */
static size_t find_header(const struct csv_record *records, size_t count)
{
	for (size_t i = 0; i + 1 < MIN(count, MAX_TITLE_ROWS); i++) {
		char separator = csv_guess_separator(records[i].text);
		struct shape names = shape_of(records[i].text, separator);
		struct shape values = shape_of(records[i + 1].text, separator);

		if (!names.numbers && values.numbers && 2 * names.filled > values.extent &&
		    (names.cells > 1 || values.cells == 1))
			return i;
	}
	return 0;
}

static void assign_field(struct reader *r, struct field *field, const char *name)
{
	g_autofree char *given = adopt_given_name(r->trace, name);
	int text = trace_find_label(given ?: name);

	if (text < 0) {
		field->role = !strcmp(name, "time_s") ? ROLE_TIME :
			      adopt_may_be_time(r->trace, name) ? ROLE_MAYBE_TIME : ROLE_NUMBER;
		field->column = trace_add_column(r->trace, name);
		return;
	}
	/* Of two columns for one label, the user's choice wins. */
	for (struct field *other = r->fields; other < field; other++) {
		if (other->role == ROLE_TEXT && other->text == text && !given)
			return;
	}
	field->role = ROLE_TEXT;
	field->text = text;
	r->has_text[text] = true;
	if (text < NR_LABELS && !r->trace->labels[text].of_row)
		r->trace->labels[text].of_row = g_new0(guint32, r->trace->nr_rows + 1);
}

static bool read_header(struct reader *r, const struct csv_record *record, GError **error)
{
	struct text rest = record->text;

	r->separator = csv_guess_separator(rest);
	struct shape shape = shape_of(rest, r->separator);
	if (2 * shape.numbers >= shape.filled)
		return fail(error, "%s:%zu: no header: the first row must name the columns",
			    r->csv.path, record->line);
	if (shape.cells > TRACE_MAX_COLUMNS)
		return fail(error, "%s:%zu: more than %d columns", r->csv.path, record->line,
			    TRACE_MAX_COLUMNS);
	r->header = g_string_new_len(rest.start, rest.end - rest.start);
	r->fields = g_new0(struct field, shape.cells);

	for (; r->nr_fields < shape.cells; r->nr_fields++) {
		g_autofree char *spelling = csv_cell_string(csv_cut_cell(&rest, r->separator));
		char *name = history_free_name(spelling);

		if (!g_hash_table_add(r->names, name) && name[0])
			return fail(error, "%s:%zu: two columns are named '%s'", r->csv.path,
				    record->line, name);
		if (name[0]) {
			assign_field(r, &r->fields[r->nr_fields], name);
			r->nr_named = r->nr_fields + 1;
		}
	}
	return true;
}

static void note_sighting(struct sighting *first, size_t line, struct text text)
{
#pragma omp critical(sighting)
	if (!first->text || line < first->line) {
		g_free(first->text);
		text.end = MIN(text.end, text.start + 40);
		*first = (struct sighting){ line, csv_cell_string(text) };
	}
}

/* @counts is this chunk's own, for each field and kind. */
static void parse_record(struct reader *r, const struct csv_record *record, size_t row,
			 struct text *texts, guint16 (*counts)[NUMBER_KINDS])
{
	struct text rest = record->text;
	bool ragged = false;

	for (size_t i = 0; i < r->nr_fields; i++) {
		struct field *field = &r->fields[i];
		struct text before = rest;
		enum number_kind kind;

		ragged |= !csv_has_cell(rest) && i < r->nr_named;
		if (!field->column) {
			struct text cell = csv_cut_cell(&rest, r->separator);

			if (field->role == ROLE_TEXT)
				texts[field->text] = cell;
			continue;
		}
		kind = csv_cut_number(&rest, r->separator, &field->column->values[row]);
		if (kind == NUMBER_TEXT && field->role >= ROLE_MAYBE_TIME) {
			rest = before;
			if (csv_parse_date(csv_cut_cell(&rest, r->separator), true, &field->column->values[row]))
				kind = NUMBER_PLAIN;
#pragma omp atomic write
			field->has_dates = true;
		}
		if (!counts[i][kind]++)
			note_sighting(&field->first[kind], record->line,
				      csv_cut_cell(&before, r->separator));
	}
	if (ragged || shape_of(rest, r->separator).filled)
		note_sighting(&r->ragged, record->line, record->text);
}

static guint32 intern(struct labels *labels, struct text cell, bool keep_case)
{
	g_autofree char *spelling = csv_cell_string(cell);
	g_autofree char *name = keep_case ? nullptr : trace_label_name(spelling);

	return trace_intern(labels, name ?: spelling);
}

/* Whether the cell is the same as in the row before, which may be in an earlier block. */
static bool repeats(GString **previous, struct text cell)
{
	if (*previous && text_equal(cell, (struct text){ (*previous)->str,
							 (*previous)->str + (*previous)->len }))
		return true;
	*previous = g_string_truncate(*previous ?: g_string_new(nullptr), 0);
	g_string_append_len(*previous, cell.start, cell.end - cell.start);
	return false;
}

static void label_row(struct reader *r, size_t row, const struct text *texts)
{
	struct trace *trace = r->trace;
	bool same_window = r->has_text[TEXT_WINDOW] &&
			   repeats(&r->previous[TEXT_WINDOW], texts[TEXT_WINDOW]);

	for (int label = 0; label < NR_LABELS; label++) {
		guint32 *of_row = trace->labels[label].of_row;

		if (!r->has_text[label]) {
			if (of_row)
				of_row[row] = 0;
		} else if (repeats(&r->previous[label], texts[label])) {
			of_row[row] = of_row[row - 1];
		} else {
			of_row[row] = intern(&trace->labels[label], texts[label], label == LABEL_HARDWARE);
			same_window &= label >= LABEL_COMPONENT;
		}
	}
	if (!same_window)
		trace->window_start[trace->nr_windows++] = row;
}

/* Large blocks move by remapping, so growing by just enough costs no copy. */
static void grow(struct reader *r, size_t nr_rows)
{
	struct trace *trace = r->trace;

	for (guint i = 0; i < trace->columns->len; i++) {
		struct column *column = trace->columns->pdata[i];

		column->values = g_renew(double, column->values, nr_rows);
		for (size_t row = trace->nr_rows; trace->files->len > 1 && row < nr_rows; row++)
			column->values[row] = NAN;
	}
	for (struct labels *l = trace->labels; l < trace->labels + NR_LABELS; l++)
		l->of_row = l->of_row ? g_renew(guint32, l->of_row, nr_rows + 1) : nullptr;
	trace->line = g_renew(guint32, trace->line, nr_rows);
	trace->window_start = g_renew(guint32, trace->window_start, nr_rows + 1);
}

static bool read_records(struct reader *r, struct csv_record *records, size_t count, GError **error)
{
	struct text header = { r->header->str, r->header->str + r->header->len };
	struct trace *trace = r->trace;
	g_autofree struct text *texts = g_new(struct text, count * NR_TEXTS + 1);
	size_t kept = 0;

	/* Files that were joined with cat repeat their header. */
	for (size_t i = 0; i < count; i++) {
		if (!text_equal(records[i].text, header))
			records[kept++] = records[i];
	}
	if (trace->nr_rows + kept > TRACE_MAX_ROWS)
		return fail(error, "%s: more than %d rows", r->csv.path, TRACE_MAX_ROWS);
	grow(r, trace->nr_rows + kept);

#pragma omp parallel for schedule(dynamic) if (kept > CHUNK_ROWS)
	for (size_t start = 0; start < kept; start += CHUNK_ROWS) {
		guint16 (*counts)[NUMBER_KINDS] = g_malloc0_n(r->nr_fields, sizeof(*counts));

		for (size_t i = start; i < MIN(start + CHUNK_ROWS, kept); i++)
			parse_record(r, &records[i], trace->nr_rows + i, &texts[i * NR_TEXTS], counts);
#pragma omp critical(counts)
		for (size_t i = 0; i < r->nr_fields * NUMBER_KINDS; i++)
			r->fields[i / NUMBER_KINDS].count[i % NUMBER_KINDS] +=
				counts[i / NUMBER_KINDS][i % NUMBER_KINDS];
		g_free(counts);
	}
	if (r->ragged.text)
		return fail(error, "%s:%zu: this row does not have the header's %zu cells: %s",
			    r->csv.path, r->ragged.line, r->nr_named, r->ragged.text);

	for (size_t i = 0; i < kept; i++, trace->nr_rows++) {
		trace->line[trace->nr_rows] = records[i].line;
		label_row(r, trace->nr_rows, &texts[i * NR_TEXTS]);
	}
	return true;
}

static bool fail_cell(const struct reader *r, const struct field *field, enum number_kind kind,
		      const char *cause, GError **error)
{
	return fail(error, "%s:%zu: %s is '%s', %s", r->csv.path, field->first[kind].line,
		    field->column->name, field->first[kind].text, cause);
}

/* A column with no number in it is a comment. One with both has a mistake. */
static bool check_text(struct reader *r, struct field *field, GError **error)
{
	const struct sighting *text = &field->first[NUMBER_TEXT];
	const char *name = field->column->name;
	size_t numbers = 0;

	for (int kind = 0; kind < NUMBER_MISSING; kind++)
		numbers += field->count[kind];
	if (field->role == ROLE_MAYBE_TIME && field->has_dates)
		adopt_hide(r->trace, name);
	if (!text->text)
		return true;
	if (field->role == ROLE_MAYBE_TIME && !numbers) {
		g_ptr_array_add(r->trace->notes,
				g_strdup_printf("%s:%zu: left out %s, as '%s' is not like 2024-05-31 14:00:00", r->csv.path,
						text->line, name, text->text));
		return true;
	}
	if (field->role >= ROLE_MAYBE_TIME)
		return fail_cell(r, field, NUMBER_TEXT,
				 "which is neither seconds nor a date like 2024-05-31 14:00:00", error);
	if (numbers || g_str_has_prefix(name, "watts") || !strcmp(name, "freq_khz") ||
	    !strcmp(name, "share") || !strcmp(name, TRACE_BUSY_COLUMN) ||
	    !text->text[strspn(text->text, "0123456789+-.,'%$ \xc2\xa0")])
		return fail_cell(r, field, NUMBER_TEXT,
				 "which is not a plain number (no units or thousands separators)", error);
	return true;
}

static const struct field *field_with(const struct reader *r, enum number_kind kind)
{
	for (size_t i = 0; i < r->nr_fields; i++) {
		if (r->fields[i].count[kind])
			return &r->fields[i];
	}
	return nullptr;
}

static bool check_fields(struct reader *r, GError **error)
{
	const struct field *point = field_with(r, NUMBER_POINT);
	const struct field *comma = field_with(r, NUMBER_COMMA);
	const struct field *ambiguous = field_with(r, NUMBER_AMBIGUOUS);

	for (size_t i = 0; i < r->nr_fields; i++) {
		if (r->fields[i].column && !check_text(r, &r->fields[i], error))
			return false;
	}
	if (ambiguous && !comma)
		return fail_cell(r, ambiguous, NUMBER_AMBIGUOUS,
				 "where the comma could mark thousands or decimals: use a decimal point and no separators",
				 error);
	if (point && comma)
		return fail_cell(r, comma, NUMBER_COMMA,
				 "with a decimal comma, but other cells have a point", error);
	return true;
}

/* A spreadsheet's last row may sum up the others. */
static bool is_summary(const struct reader *r, struct text record)
{
	static const char *const words[] = { "total", "totals", "grand total", "average", nullptr };
	g_autofree char *cell = csv_cell_string(csv_cut_cell(&record, r->separator));
	g_autofree char *word = trace_label_name(cell);

	return g_strv_contains(words, word);
}

static bool read_file(struct reader *r, GError **error)
{
	size_t first_row = r->trace->nr_rows;

	if (csv_has_more_lines(&r->csv, TRACE_MAX_ROWS + 1))
		return fail(error, "%s: more than %d rows", r->csv.path, TRACE_MAX_ROWS);
	while (!csv_at_end(&r->csv)) {
		struct csv_record *records;
		size_t skipped = 0, count;

		if (!csv_next_block(&r->csv, error))
			return false;
		progress("reading rows", r->trace->nr_rows, 0);
		count = r->csv.records->len;
		if (!count)
			continue;
		records = (struct csv_record *)r->csv.records->data;
		if (!r->header) {
			skipped = find_header(records, count) + 1;
			if (!read_header(r, &records[skipped - 1], error))
				return false;
		}
		if (csv_at_end(&r->csv) && count > skipped && is_summary(r, records[count - 1].text))
			count--;
		if (!read_records(r, records + skipped, count - skipped, error))
			return false;
	}
	if (r->trace->nr_rows == first_row)
		return fail(error, "%s: no rows of data", r->csv.path);
	return check_fields(r, error) && adopt_columns(r->trace, r->names, error);
}

static void drop_empty_columns(struct trace *trace)
{
	for (guint i = trace->columns->len; i--;) {
		const struct column *column = trace->columns->pdata[i];
		size_t row = 0;

		while (row < trace->nr_rows && isnan(column->values[row]))
			row++;
		if (row == trace->nr_rows)
			g_ptr_array_remove_index(trace->columns, i);
	}
}

bool trace_append_file(struct trace *trace, const char *path, GError **error)
{
	struct trace_file file = { g_strdup(path), trace->nr_rows };
	struct reader r = { .trace = trace, .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr) };

	g_array_append_val(trace->files, file);
	bool ok = csv_open(&r.csv, path, error) && read_file(&r, error);
	if (ok)
		drop_empty_columns(trace);

	for (size_t i = 0; i < r.nr_fields * NUMBER_KINDS; i++)
		g_free(r.fields[i / NUMBER_KINDS].first[i % NUMBER_KINDS].text);
	for (int i = 0; i < NR_TEXTS; i++) {
		if (r.previous[i])
			g_string_free(r.previous[i], true);
	}
	if (r.header)
		g_string_free(r.header, true);
	g_free(r.ragged.text);
	g_free(r.fields);
	g_hash_table_unref(r.names);
	csv_close(&r.csv);
	return ok;
}
