package database

import (
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"headroom/internal/text/diag"
)

func open(t *testing.T, dir string) *DB {
	t.Helper()
	db, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

func refused(t *testing.T, dir string, code diag.Code, words string) {
	t.Helper()
	if _, err := Open(t.Context(), dir); err == nil || diag.Of(err).Code != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %s: %s", err, code, words)
	}
}

func TestOneServerHasADirectoryAtATime(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a #1 100% é")
	db := open(t, dir)
	refused(t, dir, diag.DataLocked, "another server")
	for _, name := range []string{"", File, File + "-wal"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%q is missing, or open to others: %v", name, err)
		}
	}
	db.Close()
	open(t, dir)
}

func TestACommitWaitsForTheDisk(t *testing.T) {
	var mode string
	var synchronous int
	err := open(t, t.TempDir()).Writer.QueryRow("SELECT * FROM pragma_journal_mode, pragma_synchronous").Scan(&mode, &synchronous)
	if err != nil || mode != "wal" || synchronous != 2 {
		t.Errorf("got %s with synchronous=%d, %v", mode, synchronous, err)
	}
}

func TestAFileThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	newer, foreign := t.TempDir(), t.TempDir()
	db := open(t, newer)
	if _, err := db.Writer.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)"); err != nil {
		t.Fatal(err)
	}
	db.Close()
	if err := os.WriteFile(filepath.Join(foreign, File), []byte(strings.Repeat("not a database\n", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	for dir, words := range map[string]string{newer: "is of version 999", foreign: "from a backup"} {
		before, _ := os.ReadFile(filepath.Join(dir, File))
		refused(t, dir, diag.DataUnusable, words)
		if after, err := os.ReadFile(filepath.Join(dir, File)); err != nil || string(after) != string(before) {
			t.Errorf("the file has changed (%v)", err)
		}
	}
}

func TestAFullDatabaseSaysSo(t *testing.T) {
	db := open(t, t.TempDir())
	err := db.Update(t.Context(), func(tx *sql.Tx) error {
		_, err := tx.Exec("PRAGMA max_page_count = 1; INSERT INTO settings VALUES ('large', hex(zeroblob(1000000)))")
		return err
	})
	if err == nil || diag.Of(err).Code != diag.DiskFull {
		t.Errorf("got %v", err)
	}
}
