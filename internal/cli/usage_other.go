//go:build !unix

package cli

func readUsage() usage { return usage{} }
