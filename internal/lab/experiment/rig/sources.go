package rig

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment/footage"
	"headroom/internal/lab/experiment/jobs"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/study"
)

// Inspect reads each local source, so that a bad one is found before the start. It gives their sizes as facts.
func Inspect(ctx context.Context, e *study.Encode) (record.Facts, error) {
	facts := record.Facts{}
	for _, source := range e.Sources {
		if _, _, onVolume := v1alpha1.URL(source).Volume(); onVolume {
			continue
		} else if strings.Contains(source, "://") {
			return nil, fmt.Errorf("the source %s is remote, and its download would be timed; give a file, or pvc://CLAIM/PATH", source)
		}
		info, err := os.Stat(source)
		if err != nil {
			return nil, fmt.Errorf("the source %s: %w; a path in a study starts from that file", source, errors.Unwrap(err))
		}
		frames := e.Frames
		if frames == 0 {
			if frames, err = jobs.Frames(ctx, source); err != nil {
				return nil, err
			}
		}
		facts[record.SourceFact+filepath.Base(source)] = fmt.Sprintf("%d frames, %d bytes", frames, info.Size())
	}
	return facts, nil
}

// ChartSum is a checksum of a chart's directory or archive. It is "" of one that helm has to fetch.
func ChartSum(chart string) string {
	sum, files := sha256.New(), os.DirFS(chart)
	archive, err := os.ReadFile(chart)
	if sum.Write(archive); err != nil {
		err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			} else if entry.Name() == ".git" && entry.IsDir() {
				return fs.SkipDir
			}
			data, _ := fs.ReadFile(files, name) // a directory has only its name
			_, err = fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(data))
			return err
		})
	}
	if err != nil {
		return ""
	}
	return fmt.Sprintf("SHA-256 %.6x", sum.Sum(nil))
}

// Sources gives those of a study, and generates its clip into dir if it has none.
func Sources(ctx context.Context, e *study.Encode, dir string) ([]string, error) {
	if e.Sources != nil {
		return e.Sources, nil
	}
	tool, err := ffmpeg.Find("")
	if err != nil {
		return nil, err
	}
	path, err := (footage.Generator{Tool: tool, Dir: dir, Log: io.Discard}).Shot(ctx, e.Generate.Height, e.Generate.Length)
	return []string{path}, err
}
