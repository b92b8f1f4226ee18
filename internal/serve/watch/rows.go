package watch

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/serve/database"
	"headroom/internal/serve/queue"
	"headroom/internal/text/diag"
)

// batch is the most rows in one transaction, for which every other writer waits.
const batch = 500

const columns = "dir, name, sidecar, size, modified, mark, terms, state, code, message, due, tries, job, output, source_bytes, bytes"

// blob is a name for a column of bytes. It is not nil even if empty, which would be NULL.
func blob(name string) []byte { return append([]byte{}, name...) }

// read gives the library's rows that the rest of a query picks.
func (l *library) read(ctx context.Context, rest string, args ...any) (found []file, _ error) {
	rows, err := l.DB.Reader.QueryContext(ctx, "SELECT "+columns+" FROM library_files WHERE library = ? AND "+rest, append([]any{l.seq}, args...)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		f, err := scanFile(rows)
		if err != nil {
			return nil, err
		}
		found = append(found, f)
	}
	return found, rows.Err()
}

// scanFile reads the columns, and any more after them.
func scanFile(rows *sql.Rows, more ...any) (f file, _ error) {
	err := rows.Scan(append([]any{
		&f.dir, &f.name, &f.sidecar, &f.size, &f.modified, &f.mark, &f.terms, &f.state, &f.reason.Code, &f.reason.Message, &f.due, &f.tries,
		&f.job, &f.output, &f.sourceBytes, &f.bytes,
	}, more...)...)
	f.reason = diag.Text(f.reason.Code, f.reason.Message)
	return f, err
}

// row gives the zero one for a name that has none.
func (l *library) row(ctx context.Context, name string) (file, error) {
	found, err := l.read(ctx, "dir = ? AND name = ?", blob(parentOf(name)), blob(filepath.Base(name)))
	return append(found, file{})[0], err
}

// write stores some rows, and deletes those that are forgotten.
func (l *library) write(tx *sql.Tx, rows ...file) error {
	store, err := tx.Prepare("INSERT INTO library_files (library, search, listed, " + columns + ") VALUES (?" + strings.Repeat(", ?", 18) + `)
		ON CONFLICT (library, dir, name) DO UPDATE SET (listed, sidecar, size, modified, mark, terms, state, code, message, due, tries, job, output,
		source_bytes, bytes) = (?3, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19)`)
	if err != nil {
		return err
	}
	defer store.Close()
	for _, f := range rows {
		if f.state == forgotten {
			_, err = tx.Exec("DELETE FROM library_files WHERE library = ? AND dir = ? AND name = ?", l.seq, blob(f.dir), blob(f.name))
		} else {
			_, err = store.Exec(l.seq, queue.Fold(filepath.ToSlash(f.path())), f.listed(), blob(f.dir), blob(f.name), f.sidecar, f.size, f.modified, f.mark, f.terms,
				string(f.state), string(f.reason.Code), f.reason.Message, f.due, f.tries, f.job, f.output, f.sourceBytes, f.bytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// update runs a transaction by the database's Update or the queue's, unless the library has been stopped.
func (w *worker) update(ctx context.Context, run func(context.Context, func(*sql.Tx) error) error, do func(*sql.Tx) error) error {
	err := run(ctx, func(tx *sql.Tx) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return do(tx)
	})
	if err == nil {
		w.announce()
	}
	return err
}

// flush writes what the listings have found. Before it forgets a file, it makes sure that they were not of a bare mount point.
func (w *worker) flush(ctx context.Context) error {
	changes := w.changes
	if w.changes = changes[:0]; len(changes) == 0 {
		return nil
	}
	if slices.ContainsFunc(changes, func(f file) bool { return f.state == forgotten }) {
		if _, err := w.available(ctx); err != nil {
			return err
		}
	}
	return w.update(ctx, w.DB.Update, func(tx *sql.Tx) error { return w.write(tx, changes...) })
}

// inBatches runs a statement, whose last parameter is a limit, until it changes no row.
func inBatches(ctx context.Context, db *database.DB, statement string, args ...any) error {
	for changed := int64(1); changed > 0; {
		err := db.Update(ctx, func(tx *sql.Tx) error {
			result, err := tx.Exec(statement, append(args, batch)...)
			if err == nil {
				changed, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return err
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}
