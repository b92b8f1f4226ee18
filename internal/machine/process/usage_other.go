//go:build !unix

package process

// Used is unknown here.
func Used() Usage { return Usage{} }
