package watch

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// Filter picks files. Each zero picks all.
type Filter struct {
	States []resource.FileState
	// Search has words, each of which a file's path must hold.
	Search string
	// Cursor is what the last page gave, and Limit the size of this one.
	Cursor string
	Limit  int
}

func (f Filter) conditions() (where string, args []any, _ error) {
	add := func(condition string, values ...any) { where, args = where+" AND "+condition, append(args, values...) }
	if len(f.States) > 0 {
		add("+state IN (SELECT value FROM json_each(?))", asJSON(f.States))
	}
	for _, glob := range queue.Globs(filepath.ToSlash(f.Search)) {
		add("search GLOB ?", glob)
	}
	if f.Cursor != "" {
		data, err := base64.RawURLEncoding.DecodeString(f.Cursor)
		number, search, _ := strings.Cut(string(data), " ")
		id, errNumber := strconv.ParseInt(number, 10, 64)
		if err != nil || errNumber != nil {
			return "", nil, diag.Errorf(diag.InvalidRequest, "`cursor` is not one that this list gave; start again without it")
		}
		add("(search, id) > (?, ?)", search, id)
	}
	return where, args, nil
}

// Files gives a page of a library's, by their paths.
func (ls *Libraries) Files(ctx context.Context, id string, filter Filter) (resource.LibraryFiles, error) {
	page, limit := resource.LibraryFiles{Files: []resource.LibraryFile{}}, min(cmp.Or(max(0, filter.Limit), queue.DefaultListed), queue.MostListed)
	l, errFind := ls.find(id)
	where, args, err := filter.conditions()
	if err = cmp.Or(errFind, err); err != nil {
		return page, err
	}
	rows, err := ls.DB.Reader.QueryContext(ctx, "SELECT "+columns+", id, search FROM library_files INDEXED BY library_files_listed WHERE library = ? AND listed"+
		where+" ORDER BY search, id LIMIT ?", slices.Concat([]any{l.seq}, args, []any{limit + 1})...)
	if err != nil {
		return page, err
	}
	defer rows.Close()
	var lastID int64
	var lastSearch string
	for rows.Next() {
		if len(page.Files) == limit {
			page.Next = base64.RawURLEncoding.EncodeToString(fmt.Append(nil, lastID, " ", lastSearch))
			break
		}
		f, err := scanFile(rows, &lastID, &lastSearch)
		if err != nil {
			return page, err
		}
		page.Files = append(page.Files, f.describe(l.currentRules()))
	}
	return page, rows.Err()
}

func (f file) describe(r *rules) resource.LibraryFile {
	d := resource.LibraryFile{
		Path: resource.EscapePath(filepath.ToSlash(f.path())), State: f.state, Size: f.size, Job: f.job, Output: f.output, SourceBytes: f.sourceBytes, Bytes: f.bytes,
	}
	if f.modified != 0 && f.modified != unseen {
		d.Modified = time.Unix(0, f.modified)
	}
	if f.reason.Code != "" {
		d.Reason = &f.reason
	}
	if f.due > 0 && f.reason != busy {
		d.Due = new(time.UnixMilli(f.due))
	} else if f.reason.Code == diag.Excluded && r != nil {
		if _, next := r.aged(d.Modified, time.Now()); !next.IsZero() {
			d.Due = &next
		}
	}
	return d
}

// Retry has some files judged again, whatever has become of them. With no paths, it is all that have failed or were cancelled.
func (ls *Libraries) Retry(ctx context.Context, id string, paths []string) (resource.Library, error) {
	l, err := ls.find(id)
	if err != nil {
		return resource.Library{}, err
	}
	const retry = "UPDATE library_files SET state = 'waiting', listed = NOT sidecar, code = '', message = '', due = 0, tries = 0 WHERE "
	if len(paths) == 0 {
		// One that fails again meanwhile must not keep this going.
		var ids []int64
		ids, err = l.unsuccessful(ctx)
		for part := range slices.Chunk(ids, batch) {
			err = cmp.Or(err, ls.DB.Update(ctx, func(tx *sql.Tx) error {
				_, err := tx.Exec(retry+"id IN (SELECT value FROM json_each(?)) AND +state IN ('failed', 'cancelled')", asJSON(part))
				return err
			}))
		}
	} else {
		err = ls.DB.Update(ctx, func(tx *sql.Tx) error {
			for _, path := range paths {
				name := filepath.FromSlash(resource.UnescapePath(path))
				key := []any{l.seq, blob(parentOf(name)), blob(filepath.Base(name))}
				const named = "library = ? AND dir = ? AND name = ?"
				if tx.QueryRow("SELECT 1 FROM library_files WHERE "+named, key...).Scan(new(int)) != nil {
					return diag.Errorf(diag.NotFound, "`paths` has %q, which is no file of this library; give them as its list of files does", path)
				} else if _, err := tx.Exec(retry+named+" AND state NOT IN ('settling', 'queued')", key...); err != nil {
					return err
				}
			}
			return nil
		})
	}
	l.ask(func(r *requests) { r.retry = true })
	if l.announce(); err != nil {
		return resource.Library{}, err
	}
	return l.describe(ctx)
}

func (l *library) unsuccessful(ctx context.Context) (ids []int64, _ error) {
	rows, err := l.DB.Reader.QueryContext(ctx, `SELECT id FROM library_files INDEXED BY library_files_listed
		WHERE library = ? AND listed AND state IN ('failed', 'cancelled')`, l.seq)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for id := int64(0); rows.Next(); ids = append(ids, id) {
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
	}
	return ids, rows.Err()
}
