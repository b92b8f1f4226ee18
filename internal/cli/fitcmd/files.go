package fitcmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"headroom/internal/cli/show"
	"headroom/internal/encode/recipefile"
	"headroom/internal/node/fit"
	"headroom/internal/node/fit/input"
	"headroom/internal/text/diag"
)

// largestFitFile holds the output of "kubectl get -o yaml" for some 20,000 pods.
const largestFitFile = 256 << 20

// readManifests reads files, the manifests directly in directories, and standard input for "-".
func readManifests(stdin io.Reader, paths []string) (*input.Manifests, error) {
	manifests := new(input.Manifests)
	for _, path := range paths {
		files := []string{path}
		if entries, err := os.ReadDir(path); err == nil && path != "-" {
			files = nil
			for _, entry := range entries {
				if !entry.IsDir() && recipefile.Named(entry.Name()) {
					files = append(files, filepath.Join(path, entry.Name()))
				}
			}
			if len(files) == 0 {
				return nil, fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
			}
		}
		for _, file := range files {
			data, err := []byte(nil), error(nil)
			if file == "-" {
				file = "standard input"
				data, err = readBounded(stdin)
			} else {
				data, err = readFitFile(file)
			}
			if err != nil {
				return nil, unreadManifest(file, err)
			}
			if err := manifests.Read(file, data); err != nil {
				return nil, err
			}
		}
	}
	return manifests, nil
}

func unreadManifest(file string, err error) error {
	if kind, _, _ := fit.ParseName(file); kind != "" && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w; for a workload in the cluster, pass --pod %[1]s", file, err)
	}
	return fmt.Errorf("%s: %w", file, err)
}

func readTable[T any](flag, file string, parse func([]byte) ([]T, []diag.Notice, error)) (rows []T, notes []diag.Notice, _ error) {
	data, err := readFitFile(file)
	if err == nil {
		rows, notes, err = parse(data)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s %s: %w", flag, file, err)
	}
	return rows, notes, nil
}

func readFitFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return readBounded(file)
}

func readBounded(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, largestFitFile+1))
	if len(data) > largestFitFile {
		return nil, fmt.Errorf("it is over %s; split it, or let fit read the cluster itself", show.Memory(largestFitFile))
	}
	return data, err
}
