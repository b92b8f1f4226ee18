//go:build unix

package cluster

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"headroom/api/v1alpha1"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPrivateSourceIsStagedAndFetchedInPrivate(t *testing.T) {
	volume, here := t.TempDir(), t.TempDir()
	s, source := newStorage(map[string]string{"media": volume}, bucket.Config{}), filepath.Join(here, "in.mp4")
	must(t, errors.Join(os.WriteFile(source, []byte("video"), 0o600), os.Chmod(volume, 0o755)))
	dir := s.stagingDir(volume, "job", source)
	transcode := v1alpha1.Transcode{Spec: v1alpha1.TranscodeSpec{Source: dir.Join("source.mp4")}}
	if transcode.Name = "job"; len(transcode.Staged()) != 1 || dir == s.stagingDir(volume, "job", source) {
		t.Fatalf("%s is no staging directory, or can be guessed", dir)
	}
	staged := transcode.Spec.Source
	must(t, errors.Join(s.prepare(staged), s.upload(t.Context(), source, staged)))
	top, _ := filepath.Glob(filepath.Join(volume, "*"))
	if info, _ := os.Stat(top[0]); info.Mode().Perm() != 0o733 {
		t.Errorf("%s has the mode %s", top[0], info.Mode())
	}
	if files.ReadersOf(s.path(string(staged)), filepath.Join(volume, "out.mp4")).Everyone() {
		t.Error("a pod would make a public output of it")
	}

	it := &item{source: source, output: filepath.Join(here, "out.mp4")}
	must(t, s.fetchOutput(t.Context(), staged, it))
	if info, _ := os.Stat(it.output); info.Mode().Perm() != 0o600 {
		t.Errorf("the output has the mode %s", info.Mode())
	}
	must(t, os.WriteFile(it.output, []byte("other"), 0))
	if err := s.fetchOutput(t.Context(), staged, it); !errors.Is(err, fs.ErrExist) {
		t.Errorf("over another file: %v", err)
	}

	must(t, os.Chmod(source, 0o644))
	must(t, os.Chmod(here, 0o755))
	if dir := s.stagingDir(volume, "job", source); dir != "pvc://media/headroom-staged-job" {
		t.Errorf("a public source is staged in %s", dir)
	}
}

func TestARevisionTellsFilesOfOneSizeAndTimeApart(t *testing.T) {
	s, path := newStorage(nil, bucket.Config{}), filepath.Join(t.TempDir(), "in.mp4")
	must(t, os.WriteFile(path, []byte("first"), 0o644))
	info, _ := os.Stat(path)
	was, errWas := s.sourceRevision(t.Context(), path)
	must(t, errors.Join(os.WriteFile(path, []byte("other"), 0o644), os.Chtimes(path, info.ModTime(), info.ModTime())))
	if is, err := s.sourceRevision(t.Context(), path); is == was || errors.Join(err, errWas) != nil {
		t.Errorf("both are %q: %v", is, errors.Join(err, errWas))
	}
}

func TestAServersBoundsAdmitOnlyItsOwnStaging(t *testing.T) {
	s := newStorage(map[string]string{"media": "/mnt/media"}, bucket.Config{})
	strict := files.Bounds{Allow: func(name string) error {
		if name == "/mnt/media/root/a.mp4" || name == "pvc://allowed/a.mp4" {
			return nil
		}
		return errors.New("out of bounds")
	}}
	for staging, names := range map[string]map[string]bool{
		"s3://b/staging": {
			"s3://b/staging/headroom-staged-a/source.mp4": true, "s3://b/staging/other.mp4": false, "s3://b/staging2/headroom-staged-a/source.mp4": false,
			"/mnt/media/root/a.mp4": true, "/mnt/media/a.mp4": false, s.path("pvc://allowed/a.mp4"): true, s.path("pvc://other/a.mp4"): false,
		},
		"pvc://media/staging": {"/mnt/media/staging/headroom-staged-a/source.mp4": true, "/mnt/media/staging/headroom-staged-a/../../a.mp4": false},
		"":                    {"/mnt/media/headroom-staged-a/source.mp4": false},
	} {
		for name, want := range names {
			if err := s.widened(strict, staging).Check(name); (err == nil) != want {
				t.Errorf("with the staging area %q, %s gives %v", staging, name, err)
			}
		}
	}
}
