package nodecmd

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"headroom/internal/cli/exit"
	"headroom/internal/cli/show"
	"headroom/internal/node/kubelet"
	"headroom/internal/node/nodeconfig"
)

// Saved is how "node config" and "edge config" report on their -o.
type Saved struct {
	// Path is empty where nothing was written, and Backup where nothing was replaced.
	Path   string `json:"path"`
	Backup string `json:"backup"`
}

// Save writes a file of settings, unless it has that text already. A new one gets the mode and the owner of like, if that is
// not nil. Any other text is replaced only if refuse gives no advice against it, and a copy is then kept.
func Save(path string, text []byte, like fs.FileInfo, refuse func(fs.FileInfo) string) (s Saved, _ error) {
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
		return s, exit.Failure(fmt.Errorf("writing %s: %w", path, err))
	}
	s.Path = path
	return s, nil
}

// Print says what was written, if anything was.
func (s Saved) Print(w io.Writer) {
	if s.Backup != "" {
		fmt.Fprintln(w, show.Printable(fmt.Sprintf("Wrote %s; the old text is in %s.", s.Path, s.Backup)))
	} else if s.Path != "" {
		fmt.Fprintln(w, show.Printable("Wrote "+s.Path+"."))
	}
}

// PrintSteps numbers what is left for the user to do.
func PrintSteps(w io.Writer, title string, steps []nodeconfig.Step) {
	fmt.Fprintln(w, "\n"+title)
	for i, step := range steps {
		show.Paragraph(w, fmt.Sprintf("  %d. ", i+1), step.Do+".")
		if step.Command != "" {
			fmt.Fprintln(w, "       "+show.Printable(step.Command))
		}
	}
}
