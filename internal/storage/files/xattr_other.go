//go:build !linux && !darwin

package files

func inheritAttributes(_, _ string) (lost []string) { return nil }

func accessList(string) []byte { return nil }

func setAccessList(string, []byte) error { return nil }
