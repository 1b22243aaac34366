package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/plan"
)

// The sweep takes its functions from the product's own tables. One is called as its usage is written, less what is
// optional, on the columns that have the names of its parameters. Where that will not do, it has a line of calls:
//
//	name or usage; ... :: riffle's call, with @ for the name :: DuckDB's
//
// An empty call is the one before it. DuckDB's is - if it has none, and ~ if it is the same but has another answer by design.
// A further line for one function is a further case.
type calls map[string][][2]string

const unchecked = "~"

func parseCalls(text string) calls {
	table := calls{}
	for line := range strings.Lines(strings.TrimSpace(text)) {
		parts := append(strings.Split(line, " ::"), "", "")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		for name := range strings.SplitSeq(parts[0], "; ") {
			table[name] = append(table[name], [2]string{strings.ReplaceAll(parts[1], "@(", name+"("), parts[2]})
		}
	}
	return table
}

// of returns riffle's and DuckDB's form of each call of a function.
func (c calls) of(key, usage string) [][2]string {
	usage = regexp.MustCompile(`\[NOT\] | ?\[[, E].*\]|, \.\.\.`).ReplaceAllString(usage, "")
	list := slices.Clone(c[key])
	if list == nil {
		list = [][2]string{{}}
	}
	for i := range list {
		list[i][0] = cmp.Or(list[i][0], usage)
	}
	return list
}

// inForm returns the probe of a call, which stands for the @ in a query and in DuckDB's form of that.
func (s *sweep) inForm(call [2]string, form, peerForm string) probe {
	query, peer := strings.ReplaceAll(form, "@", call[0]), none
	if call[1] != none && peerForm != none {
		peer = strings.ReplaceAll(cmp.Or(peerForm, form), "@", cmp.Or(strings.TrimPrefix(call[1], unchecked), call[0]))
	}
	p := s.column(call[0], query, peer)
	if strings.HasPrefix(call[1], unchecked) {
		p.check = nil
	}
	return p
}

const scalarCalls = `
a AND b :: b AND c
a OR b :: b OR c
NOT a :: NOT b
x IS [NOT] NULL :: gappy IS NULL
a IS [NOT] TRUE :: b IS TRUE
a IS [NOT] FALSE :: b IS FALSE
CASE WHEN a THEN x ... ELSE y END :: CASE WHEN b THEN x WHEN c THEN y ELSE p END
CASE WHEN a THEN x ... ELSE y END :: CASE WHEN b THEN s ELSE word END
if :: if(b, x, y)
coalesce :: coalesce(gappy, i)
x = y :: s = s2
x = y; x < y ::
x < y :: s < s2
x [NOT] BETWEEN low AND high :: x BETWEEN y AND 500
x [NOT] IN (a, ...) :: i IN (1, 22, 333, 4444, 55555, 6, 77, 888, 9999)
x [NOT] IN (a, ...) :: word IN ('alpha', 'river', 'the', 'nothing')
x = ANY(a) :: n = ANY(a)
greatest; least :: @(x, y, p)
x - y, -x :: i - j
x * y ::
x * y :: i * 0.908
x // y :: i // j
x % y :: i % j
x & y :: i & j
x | y :: i | j
x << y :: i << n
x >> y :: i >> n
~x :: ~i
xor; gcd; lcm :: @(i, j)
bit_count; hex; bin; format_bytes :: @(i)
round; round_even; trunc :: @(x, 2)
floor; ceil :: @(x)
log; exp; sinh; cosh; tanh; gamma :: @(y)
asin; acos; atanh :: @(p)
factorial :: :: factorial(n::INT)
regexp_escape :: :: ~
acosh :: acosh(x + 1)
s || t :: s || s2
concat :: concat(s, i, word)
concat_ws :: concat_ws('-', s, i, word)
substring :: substring(s, n, 10)
lpad; rpad :: @(s, 50, '*')
replace :: replace(s, 'a', 'oo')
translate :: translate(s, 'abc', 'xy')
repeat :: repeat(word, n)
split_part :: split_part(s, ' ', 3)
string_split :: string_split(s, ' ')
chr :: chr(64 + n) :: chr((64 + n)::INT)
contains; starts_with; ends_with; strpos :: @(s, 'river')
s [NOT] LIKE pattern [ESCAPE c] :: s LIKE '%river%st_ne%'
s [NOT] ILIKE pattern [ESCAPE c] :: s ILIKE '%zulu%'
levenshtein; jaccard; jaro_similarity; jaro_winkler_similarity :: @(s, s2) :: ~
hamming :: hamming(stamp, '01/01/2000 00:00:00')
printf :: printf('%s: %8d %.2f', word, i, x)
format :: format('{}: {:>8} {:.2f}', word, i, x)
bar :: bar(x, 0, 1000, 20)
unhex :: decode(unhex(code))
to_base :: to_base(i, 36)
base64 :: base64(encode(s))
from_base64 :: decode(from_base64(base64(encode(s))))
encode :: :: ~
decode :: decode(encode(s))
regexp_matches; regexp_extract :: @(s, '\d+ (river|stone)')
regexp_full_match :: @(s, '\w+ \w+ \d+ .*end')
regexp_extract_all :: @(s, '[a-z]+')
regexp_replace :: @(s, '(\w+) (\d+)', '\2 \1')
regexp_split_to_array :: @(s, '[ a]+')
now; today :: :: ~
current_time :: :: ~get_current_time()
date_trunc :: date_trunc('hour', t)
date_trunc :: date_trunc('month', t)
time_bucket :: time_bucket(INTERVAL 5 MINUTE, t)
date_diff; date_sub :: @('month', t, t2)
age :: age(t, t2) :: ~
to_timestamp :: epoch(to_timestamp(i))
make_date :: make_date(2000 + n, n, n)
make_time :: make_time(n, n, n)
make_timestamp :: make_timestamp(2000 + n, n, n, n, n, n)
make_timestamp_ms; make_timestamp_ns :: @(i * 1000)
timezone(zone, t) :: timezone('Europe/Paris', t) :: ~
strftime :: strftime(t, '%d %b %Y %H:%M')
strptime; try_strptime :: @(stamp, '%d/%m/%Y %H:%M:%S')
date_part :: date_part('year', t)
t + interval, date + days, date + time :: t + INTERVAL 1 MONTH
t - interval, t - t, date - date :: epoch(t - t2)
interval * x :: epoch(INTERVAL 1 MINUTE * n)
interval / x :: epoch(INTERVAL 1 HOUR / n)
to_microseconds; to_milliseconds; to_seconds; to_minutes; to_hours :: t + @(n)
to_days; to_weeks; to_months; to_quarters; to_years; to_decades; to_centuries :: t + @(n)
to_millennia :: t + @(n // 12)
[x, ...] :: [i, j, n]
row :: row(i, s) :: ~
a[i] :: a[n]
a[from:to] :: a[2:n]
x.name :: doc.who.age::BIGINT
list_contains; list_position; list_append :: @(a, n)
list_prepend :: @(n, a)
list_has_any; list_has_all; list_concat :: @(a, a2)
a <@ b :: a <@ a2
a || b :: a || a2
list_distinct :: :: ~
list_intersect :: @(a, a2) :: ~
flatten :: flatten([a, a2])
list_dot_product; list_distance; list_cosine_similarity :: @(v, v2)
array_to_string :: @(a, '-')
range; generate_series :: @(n)
items :: items(word, n, b) :: -
one_hot_items :: @(b, c, n) :: -
json_extract; json_extract_string; json_exists :: @(doc, '$.who.age')
json_array_length :: @(doc, '$.tags')
json_keys; json_type; json_valid; json :: @(doc)
to_json :: to_json(s)
json_array :: @(i, word, b)
json_object :: @('i', i, 'word', word)
length(j) :: length(doc)
contains(j, s) :: contains(doc, 'river')
a <<= network :: ip::INET <<= '10.1.0.0/16' :: -
network >>= a :: '10.1.0.0/16'::INET >>= ip::INET :: -
a << network :: ip::INET << '10.1.0.0/16' :: -
network >> a :: '10.1.0.0/16'::INET >> ip::INET :: -
a && b :: ip::INET && '10.1.0.0/16' :: -
host; family; masklen; network; broadcast; netmask :: @(ip::INET) :: -
set_masklen :: @(ip::INET, 24) :: -
hash :: hash(i, s) :: ~
error :: if(i < 0, error('no'), i)
`

// Readers of sketches have one to each row, so they get a thousand groups of rows and not the rows themselves.
const sketchCalls = `
estimate :: estimate(distinct_sketch(i))
frequency :: frequency(frequency_sketch(n), 5)
quantile :: quantile(quantile_sketch(x), 0.9)
sketch_union; sketch_intersect; sketch_except :: @(distinct_sketch(i), distinct_sketch(j))
wavelet_at :: @(wavelet(x, terms => 20), 5)
wavelet_sum :: @(wavelet(x, terms => 20), 5, 50)
wavelet_terms :: @(wavelet(x, terms => 20))
lower_bound; upper_bound :: @(approx_count_distinct(i))
sample_rate :: sample_rate() * count(*)
`

const casts = `i::TEXT; x::TEXT; t::DATE; x::DECIMAL(18, 2); x::BIGINT; i::TEXT::BIGINT; x::TEXT::DOUBLE; t::TEXT::TIMESTAMP; TRY_CAST(word AS BIGINT)`

func (s *sweep) scalars() (all []family) {
	const rows, eachRow = 500_000, "SELECT id, @ AS r FROM $values"
	table := parseCalls(scalarCalls + strings.TrimSpace(sketchCalls))
	for _, f := range expr.Functions() {
		if len(all) == 0 || all[len(all)-1].name != f.Category {
			all = append(all, family{name: f.Category, rows: rows})
		}
		key, form, peerForm := f.Name, eachRow, same
		if f.Syntax || table[f.Usage] != nil {
			key = f.Usage
		}
		if f.Category == "Sketches" {
			form, peerForm = "SELECT @ AS r FROM $t GROUP BY k", none
		}
		for _, call := range table.of(key, f.Usage) {
			all[len(all)-1].probes = append(all[len(all)-1].probes, s.inForm(call, form, peerForm))
		}
	}
	converting := family{name: "Casts", rows: rows}
	for cast := range strings.SplitSeq(casts, "; ") {
		converting.probes = append(converting.probes, s.inForm([2]string{cast}, eachRow, same))
	}
	return append(all, converting)
}

const aggregateCalls = `
count :: count(gappy)
count :: count(DISTINCT i)
count :: count(DISTINCT name)
count_if; bool_and; bool_or :: @(b)
sum; min :: @(x)
sum :: sum(i)
min :: min(name)
product :: product(0.5 + p)
bit_and; bit_or; bit_xor :: @(i)
first; last; any_value; array_agg :: :: ~
arg_min; arg_max :: @(name, u)
string_agg :: string_agg(word, ' ') :: ~
quantile_cont; quantile_disc :: @(x, 0.9)
mode :: mode(n) :: ~
approx_count_distinct :: @(i) :: ~
approx_quantile :: @(x, 0.9) :: ~
frequency_moment :: @(i, 2) :: -
histogram :: @(x, buckets => 10) :: -
sample :: @(x, size => 10) :: -
wavelet :: @(x, terms => 10) :: -
distinct_sketch; frequency_sketch; quantile_sketch :: @(i) :: -
merge :: merge((SELECT distinct_sketch(1))) :: -
frequent_items :: @(i, top => 10) :: -
frequent_items :: @(i, top => 10, error => 0.01) :: -
frequent_itemsets :: @(basket, top => 10) :: -
association_rules :: @(basket, top => 10, confidence => 0.5) :: -
contrast_itemsets :: @(basket, c) :: -
pca :: @(ROW(x, y, p), components => 2) :: -
kmeans :: @(ROW(x, y, p), k => 4) :: -
correlations :: @(n, x, step => INTERVAL 1 SECOND, time => ts) :: -
`

// aggregates tries each aggregate in each setting. Those that DuckDB lacks are summaries, and a family of their own.
func (s *sweep) aggregates() (all []family) {
	table := parseCalls(aggregateCalls)
	for _, setting := range []struct {
		name             string
		rows, summarised int
		from, peer       string
	}{
		{"in a thousand groups", 1_000_000, 200_000, "FROM $t GROUP BY k", same},
		{"in groups of ten rows", 200_000, 50_000, "FROM $t GROUP BY m", same},
		{"over a thousand panes", 30_000, 12_000, "FROM $t [LAST 10000 ROWS EVERY 10 ROWS]", none},
		{"over a frame of a thousand rows", 20_000, 4000, "OVER (ORDER BY id ROWS 999 PRECEDING) AS r FROM $t", same},
	} {
		plain, summaries := family{name: "Aggregates " + setting.name, rows: setting.rows}, family{name: "Summaries " + setting.name, rows: setting.summarised}
		for _, f := range agg.Functions() {
			for _, call := range table.of(f.Name, f.Usage) {
				var p probe
				switch over := strings.HasPrefix(setting.from, "OVER"); {
				case givesRows(f) && over:
					continue
				case givesRows(f):
					p = s.query(call[0], "SELECT count(*) FROM (SELECT "+call[0]+" "+setting.from+")", none)
				case over:
					p = s.inForm(call, "SELECT id, @ "+setting.from, setting.peer)
				case setting.peer == none: // a value is printed at each refresh, and may be as long as the window
					p = s.inForm(call, "SELECT @ IS NULL AS r "+setting.from, none)
				default:
					p = s.inForm(call, "SELECT @ AS r "+setting.from, setting.peer)
				}
				if call[1] == none {
					summaries.probes = append(summaries.probes, p)
				} else {
					plain.probes = append(plain.probes, p)
				}
			}
		}
		all = append(all, plain, summaries)
	}
	return all
}

func givesRows(f *agg.Function) bool {
	bound, err := f.Bind(f.Examples()[0])
	return err == nil && bound.Columns != nil
}

const analyticCalls = `
ntile :: ntile(10)
lag; lead :: @(x, 2)
nth_value :: nth_value(x, 3)
classify; explain_class; classify_model :: @(x > 100 * y, ROW(x, y, p, word)) :: -
classify :: @(x > 100 * y, ROW(x, y, p, word), method => 'adaptive_tree') :: -
classify :: @(x > 100 * y, ROW(x, y, p, word), method => 'adaptive_forest') :: -
classify :: @(x > 100 * y, ROW(x, y, p, word), method => 'naive_bayes') :: -
anomaly_score; anomaly_model :: @(ROW(x, y, p)) :: -
drift; drift_model :: @(x) :: -
drift :: @(x, method => 'page_hinkley') :: -
`

func (s *sweep) analytics() []family {
	table := parseCalls(analyticCalls)
	analytic, learners := family{name: "Analytic functions", rows: 1_000_000}, family{name: "Learners", rows: 200_000}
	for _, f := range slices.SortedFunc(slices.Values(plan.Builtins()), func(a, b plan.Builtin) int { return cmp.Compare(a.Name, b.Name) }) {
		if usage, _, _ := strings.Cut(f.Usage, " OVER"); f.Kind == "analytic" && strings.HasPrefix(usage, f.Name) {
			for _, call := range table.of(f.Name, usage) {
				analytic.probes = append(analytic.probes, s.inForm(call, "SELECT id, @ OVER (PARTITION BY k ORDER BY ts) AS r FROM $t", same))
			}
		}
	}
	for _, f := range agg.Learners() {
		for _, call := range table.of(f.Name, f.Usage) {
			learners.probes = append(learners.probes, s.inForm(call, "SELECT @ OVER () AS r FROM $t", none))
		}
	}
	return []family{analytic, learners}
}
