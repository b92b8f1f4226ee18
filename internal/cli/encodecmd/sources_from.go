package encodecmd

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"headroom/internal/storage/files"
)

// longestList is in bytes, and holds a million long paths.
const longestList = 256 << 20

// sourcesFromFlag adds a way to name sources that keeps a signed URL out of the arguments, which any user of the machine can read.
func sourcesFromFlag(cmd *cobra.Command, sources *[]string) {
	cmd.Flags().Func("sources-from", "read sources from this `file`, one a line, or - for standard input; keeps a signed URL out of the arguments",
		func(path string) error {
			list := cmd.InOrStdin()
			if files.IsRemote(path) {
				return errors.New("give a file on this machine that holds the URL, or - to read it from standard input")
			} else if path != "-" {
				file, err := os.Open(path)
				if err != nil {
					return err
				}
				defer file.Close()
				list = file
			}
			names, err := readSources(list)
			*sources = append(*sources, names...)
			return err
		})
}

func readSources(list io.Reader) ([]string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(list, unicode.BOMOverride(transform.Nop)), longestList))
	if err != nil {
		return nil, err
	}
	names := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	switch {
	case len(data) == longestList || slices.Contains(data, 0):
		return nil, errors.New("it is no list of sources; give up to 256 MiB of text, with a path or a URL on each line")
	case len(names) == 0:
		return nil, errors.New("it names no source; put a path or a URL on each line")
	}
	return names, nil
}
