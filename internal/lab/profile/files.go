package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"headroom/internal/storage/files"
	"headroom/internal/text/yamlfile"
)

// Dir is where a user's profiles are.
func Dir() (string, error) {
	settings, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no place for profiles (%w); set HOME", err)
	}
	return filepath.Join(settings, "headroom", "profiles"), nil
}

// Load reads the profiles in a directory, and says what is wrong with each file that it leaves out.
func Load(dir string) (all []Profile, faults []error) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		p, err := read(filepath.Join(dir, entry.Name()))
		if err != nil {
			faults = append(faults, fmt.Errorf("the profile %s is passed over: %w", p.Path, err))
		} else {
			all = append(all, p)
		}
	}
	return all, faults
}

func read(path string) (Profile, error) {
	const mostWorkers, mostThreads = 4096, 256
	p := Profile{Path: path}
	data, err := os.ReadFile(path)
	if err != nil {
		return p, errors.Unwrap(err)
	}
	err = yamlfile.Decoder{AnyCase: true, Unknown: yamlfile.OnlySlips}.DecodeFile(data, &p)
	switch {
	case p.Version > Version:
		return p, errors.New("a newer Headroom wrote it")
	case err != nil:
		return p, fmt.Errorf("it is damaged (%w); remove it, and run 'headroom tune' again", err)
	case p.Version < 1 || p.Workers < 1 || p.Workers > mostWorkers || p.Threads < 1 || p.Threads > mostThreads || p.Chunk < 0:
		return p, errors.New("it is damaged; remove it, and run 'headroom tune' again")
	}
	return p, nil
}

// Prepare fails where a profile could not be stored.
func Prepare(dir string) error {
	draft, err := newDraft(dir)
	if err != nil {
		return err
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

func newDraft(dir string) (draft *os.File, err error) {
	if err = os.MkdirAll(dir, 0o777); err == nil {
		draft, err = os.CreateTemp(dir, "*.part")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store a profile (%w); pass --no-save", err)
	}
	return draft, nil
}

// Save stores a profile whole, in place of any of the same machine and work.
func (p *Profile) Save(dir string) error {
	p.Version = Version
	data, err := json.MarshalIndent(p, "", "  ")
	if err != nil {
		return err
	}
	draft, err := newDraft(dir)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(append(data, '\n'))
	path := filepath.Join(dir, fmt.Sprintf("%s-%dp-%s.json", p.Work.Codec, p.Work.Height, digest(p.Machine, p.Work)))
	if err = errors.Join(err, draft.Close()); err == nil {
		err = files.Publish(draft.Name(), path, true)
	}
	if err == nil {
		p.Path = path
	}
	return err
}
