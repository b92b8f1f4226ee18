//go:build !linux && !darwin

package store

func inheritAttributes(_, _ string) {}
