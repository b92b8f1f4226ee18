package queue

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// Get gives a job with all its results.
func (q *Queue) Get(ctx context.Context, id string) (resource.Job, error) {
	r, err := find(ctx, q.db.Reader, id)
	if err != nil {
		return resource.Job{}, err
	}
	return q.describe(r), nil
}

// Request gives a job's with its secrets.
func (q *Queue) Request(ctx context.Context, id string) (resource.Request, error) {
	r, err := find(ctx, q.db.Reader, id)
	return r.Request, err
}

// Filter picks jobs. Each zero picks all.
type Filter struct {
	States  []resource.State
	Library string
	// Search has words, each of which a job's ID, names or error must hold.
	Search   string
	Priority resource.Priority
	// Cursor is what the last page gave, and Limit the size of this one.
	Cursor string
	Limit  int
}

// The sizes of a page, and of a search.
const (
	DefaultListed = 50
	MostListed    = 500
	mostWords     = 16
)

// order is one that an index has. A cursor holds the key of the last row, so no change of the list makes a page skip or repeat others.
type order struct {
	index, where string
	columns      []string
	descending   bool
	key          func(row) []int64
}

var (
	inTurn = order{"jobs_in_turn", "ended IS NULL", []string{"queued", "rank", "position"}, false, func(r row) []int64 {
		return []int64{map[bool]int64{true: 1}[r.State == resource.Queued], int64(r.rank), r.position}
	}}
	byEnd = order{"jobs_by_end", "ended IS NOT NULL", []string{"ended", "seq"}, true, func(r row) []int64 { return []int64{r.Ended.UnixMilli(), r.seq} }}
	byAge = order{"jobs_by_age", "true", []string{"seq"}, true, func(r row) []int64 { return []int64{r.seq} }}
)

func (f Filter) order() order {
	switch ended := len(slices.DeleteFunc(slices.Clone(f.States), func(s resource.State) bool { return !s.Ended() })); {
	case len(f.States) > 0 && ended == 0:
		return inTurn
	case len(f.States) > 0 && ended == len(f.States):
		return byEnd
	}
	return byAge
}

// List gives a page of jobs, and the cursor of the next if there is one. Jobs that have not ended come in the order that they run in,
// those that have with the last to end first, and both together with the newest first.
func (q *Queue) List(ctx context.Context, f Filter) (jobs []resource.Job, next string, _ error) {
	o, limit := f.order(), min(cmp.Or(max(0, f.Limit), DefaultListed), MostListed)
	where, args, err := f.conditions(o)
	if err != nil {
		return nil, "", err
	}
	direction := map[bool]string{true: " DESC"}[o.descending]
	rows, err := read(ctx, q.db.Reader, listedOutcome, fmt.Sprintf("INDEXED BY %s WHERE %s ORDER BY %s LIMIT %d",
		o.index, strings.Join(where, " AND "), strings.Join(o.columns, direction+", ")+direction, limit+1), args...)
	if len(rows) > limit {
		key, _ := json.Marshal(o.key(rows[limit-1])) // numbers
		rows, next = rows[:limit], base64.RawURLEncoding.EncodeToString(key)
	}
	jobs = make([]resource.Job, len(rows))
	for i, r := range rows {
		jobs[i] = q.describe(r)
	}
	return jobs, next, err
}

func (f Filter) conditions(o order) (where []string, args []any, _ error) {
	add := func(condition string, values ...any) { where, args = append(where, condition), append(args, values...) }
	add(o.where)
	if states := slices.Compact(slices.Sorted(slices.Values(f.States))); len(states) > 0 {
		add("state IN "+placeholders(len(states)), anys(states)...)
	}
	if f.Library != "" {
		add("library = ?", f.Library)
	}
	if f.Priority != "" {
		rank, err := rankOf(f.Priority)
		if err != nil {
			return nil, nil, err
		}
		add("rank = ?", rank)
	}
	for _, glob := range Globs(f.Search) {
		add("search GLOB ?", glob)
	}
	if f.Cursor != "" {
		var key []int64
		data, err := base64.RawURLEncoding.DecodeString(f.Cursor)
		if err != nil || json.Unmarshal(data, &key) != nil || len(key) != len(o.columns) {
			return nil, nil, diag.Errorf(diag.InvalidRequest, "`cursor` is not one that this list gave; start again without it")
		}
		add(fmt.Sprintf("(%s) %s %s", strings.Join(o.columns, ", "), map[bool]string{true: "<", false: ">"}[o.descending], placeholders(len(key))), anys(key)...)
	}
	return where, args, nil
}

var globLiteral = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// Globs has one for each word of a search, to be matched with what Fold gives. SQLite's GLOB takes half the time of its instr.
func Globs(search string) []string {
	words := strings.Fields(Fold(search))
	if len(words) > mostWords {
		words = []string{strings.Join(words, " ")} // a name or a message that was pasted whole
	}
	// The longest is likely the rarest, and spares most rows the others.
	slices.SortStableFunc(words, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for i, word := range words {
		words[i] = "*" + globLiteral.Replace(word) + "*"
	}
	return words
}

func placeholders(count int) string { return "(?" + strings.Repeat(", ?", count-1) + ")" }

func anys[T any](values []T) (all []any) {
	for _, v := range values {
		all = append(all, v)
	}
	return all
}

// Totals adds up the jobs. Triggers keep the sums, so it reads none.
func (q *Queue) Totals(ctx context.Context) (t resource.Totals, err error) {
	err = q.db.Reader.QueryRowContext(ctx, `SELECT
		sum(jobs * (state = 'queued')), sum(jobs * (state = 'running')), sum(jobs * (state = 'succeeded')), sum(jobs * (state = 'failed')),
		sum(jobs * (state = 'cancelled')), sum(source_bytes), sum(bytes), sum(freed_bytes) FROM totals`,
	).Scan(&t.Queued, &t.Running, &t.Succeeded, &t.Failed, &t.Cancelled, &t.SourceBytes, &t.Bytes, &t.FreedBytes)
	return t, err
}
