package study

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"headroom/internal/text/diag"
	"headroom/internal/text/yamlfile"
)

// sources is how many the study lists.
func (s *Study) sources() int {
	if s.Encode == nil {
		return 0
	}
	return len(s.Encode.Sources)
}

// uneven reports whether a setting may encode some sources more often than others.
func (s *Study) uneven(setting Setting) bool {
	return setting.Many && s.sources() > 1 && s.Encode.Jobs*max(1, setting.Concurrency)%s.sources() != 0
}

// shareSources sees to it that each of several sources is encoded: by default equally often, in every trial.
func (s *Study) shareSources(root *yaml.Node) error {
	count, jobs := s.sources(), valueAt(root, "encode.jobs")
	switch {
	case count < 2:
		return nil
	case !s.any(func(setting Setting) bool { return setting.Many }):
		return yamlfile.Fault(valueAt(root, "encode.sources"),
			"with the factor sources: one, only the first of these %d would be encoded; list one, or leave the factor out", count)
	case jobs == nil && s.any(s.uneven):
		s.Encode.Jobs = count
	}
	least := (count + s.Encode.Jobs - 1) / s.Encode.Jobs
	for _, sweep := range s.Sweeps {
		for i, setting := range sweep.settings {
			if !setting.Many {
				continue
			} else if setting.Concurrency != fill && setting.Concurrency < least {
				return yamlfile.Fault(jobs, "jobs: at a concurrency of %d, a trial would encode only %d of the %d sources; give %[3]d, or leave it out",
					setting.Concurrency, setting.Concurrency*s.Encode.Jobs, count)
			}
			sweep.settings[i].minWorkers = least
		}
	}
	return nil
}

// any reports whether some setting of some sweep is of a kind.
func (s *Study) any(is func(Setting) bool) bool {
	return slices.ContainsFunc(s.Sweeps, func(sweep Sweep) bool { return slices.ContainsFunc(sweep.settings, is) })
}

// Notes warn of what the study does not use, and of settings that differ in more than their factors.
func (s *Study) Notes() []diag.Notice {
	if !s.any(s.uneven) {
		return s.Unused
	}
	return append(slices.Clip(s.Unused), diag.New(diag.UnevenSources,
		"Not every setting is sure to encode each of the %[1]d sources equally often, "+
			"so a difference may be one between the sources. Make encode.jobs a multiple of %[1]d, or leave it out.", s.sources()))
}
