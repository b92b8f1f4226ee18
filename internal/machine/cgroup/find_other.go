//go:build !linux

package cgroup

// Find returns no groups: only Linux has them.
func Find(string) Groups { return Groups{} }

// Of returns no groups either.
func Of(string, int) Groups { return Groups{} }
