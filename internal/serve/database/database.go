// Package database opens the server's one SQLite file, and brings it to this release's version.
//
// A commit is on the disk before it returns, so what the server has accepted survives a power cut.
package database

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"headroom/internal/text/diag"
)

// File is the database's name in its directory.
const File = "headroom.db"

// A released migration is never edited: a change is a new file.
//
//go:embed migrations/*.sql
var migrations embed.FS

// DB is an open database. SQLite has one writer at a time, and readers that never wait for it.
type DB struct {
	// Writer has one connection, so a transaction on it must start no other.
	Writer, Reader *sql.DB
	dir            string
	lock           *flock.Flock
}

// Open makes the directory and the file if need be, and keeps other servers out of them.
func Open(ctx context.Context, dir string) (_ *DB, err error) {
	db := &DB{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, db.unusable(err)
	}
	if locked, err := db.lock.TryLock(); err != nil {
		return nil, db.unusable(err)
	} else if !locked {
		return nil, diag.Errorf(diag.DataLocked, "another server is using %s; stop that one, or give `data` another directory", dir)
	}
	defer func() {
		if err != nil {
			db.Close()
		}
	}()
	// Requests can hold signed URLs. SQLite gives its other files this one's mode.
	path := filepath.Join(dir, File)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, db.unusable(err)
	}
	file.Close()
	db.Writer = connect(path, 1, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "foreign_keys(1)", "journal_size_limit(16777216)")
	db.Reader = connect(path, 4, "query_only(1)")
	return db, db.migrate(ctx)
}

func connect(path string, connections int, pragmas ...string) *sql.DB {
	query := url.Values{"_pragma": append([]string{"busy_timeout(10000)", "temp_store(MEMORY)"}, pragmas...)}
	pool, _ := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?"+query.Encode()) // the driver is linked in
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool
}

func (db *DB) migrate(ctx context.Context) error {
	own, _ := fs.Sub(migrations, "migrations") // the name is valid
	provider, err := goose.NewProvider(goose.DialectSQLite3, db.Writer, own)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return db.unusable(err)
	} else if stored > known {
		return diag.Errorf(diag.DataUnusable, "%s is of version %d, and this Headroom reads up to version %d; upgrade it, or give `data` another directory",
			filepath.Join(db.dir, File), stored, known)
	}
	rivers, err := rivermigrate.New(riversqlite.New(db.Writer), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = rivers.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return db.unusable(err)
}

func (db *DB) unusable(err error) error {
	if err = db.Explain(err); err == nil || diag.Of(err).Code == diag.DiskFull {
		return err
	}
	return diag.Errorf(diag.DataUnusable, "cannot use %s (%w); give `data` a directory of this user's on a local disk, or restore %s from a backup", db.dir, err, File)
}

// Explain words an error that comes of a full disk, and leaves any other as it is.
func (db *DB) Explain(err error) error {
	var failure *sqlite.Error
	// A file of shared memory that cannot grow has a code of its own.
	full := errors.As(err, &failure) && (failure.Code() == sqlite3.SQLITE_FULL || failure.Code() == sqlite3.SQLITE_IOERR_SHMSIZE)
	if full || errors.Is(err, syscall.ENOSPC) {
		return diag.Errorf(diag.DiskFull, "the disk that holds %s is full, so nothing new can be stored; free some space there", db.dir)
	}
	return err
}

// Update runs a transaction on the writer. It commits unless do fails.
func (db *DB) Update(ctx context.Context, do func(*sql.Tx) error) error {
	// A caller that leaves must not make the driver drop the one connection halfway.
	tx, err := db.Writer.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return db.Explain(err)
	}
	defer func() { _ = tx.Rollback() }() // which fails after a commit
	if err = do(tx); err == nil {
		err = tx.Commit()
	}
	return db.Explain(err)
}

// Close lets another server have the directory.
func (db *DB) Close() {
	if db.Writer != nil {
		db.Reader.Close()
		db.Writer.Close()
	}
	db.lock.Close()
}
