package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"headroom/internal/node/kubelet"
	"headroom/internal/node/nodeconfig"
)

// saved is how "node config" and "edge config" report on their -o.
type saved struct {
	// Path is empty where nothing was written, and Backup where nothing was replaced.
	Path   string `json:"path"`
	Backup string `json:"backup"`
}

// save writes a file of settings, unless it has that text already. A new one gets the mode and the owner of like, if that is
// not nil. Any other text is replaced only if refuse gives no advice against it, and a copy is then kept.
func save(path string, text []byte, like fs.FileInfo, refuse func(fs.FileInfo) string) (s saved, _ error) {
	old, info, err := kubelet.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return s, fmt.Errorf("-o %s: there is no directory %s; make it first", path, filepath.Dir(path))
		}
		err = kubelet.Create(path, text, like)
	case err != nil:
		return s, fmt.Errorf("-o %s: %w; name a file that you may write", path, err)
	case bytes.Equal(old, text):
		return s, nil
	case refuse(info) != "":
		return s, fmt.Errorf("-o %s: the file exists; %s", path, refuse(info))
	default:
		s.Backup, err = kubelet.Replace(path, old, text)
	}
	if err != nil {
		return s, failed(fmt.Errorf("writing %s: %w", path, err))
	}
	s.Path = path
	return s, nil
}

func (s saved) print(w io.Writer) {
	if s.Backup != "" {
		fmt.Fprintln(w, printable(fmt.Sprintf("Wrote %s; the old text is in %s.", s.Path, s.Backup)))
	} else if s.Path != "" {
		fmt.Fprintln(w, printable("Wrote "+s.Path+"."))
	}
}

func printSteps(w io.Writer, title string, steps []nodeconfig.Step) {
	fmt.Fprintln(w, "\n"+title)
	for i, step := range steps {
		paragraph(w, fmt.Sprintf("  %d. ", i+1), step.Do+".")
		if step.Command != "" {
			fmt.Fprintln(w, "       "+printable(step.Command))
		}
	}
}
