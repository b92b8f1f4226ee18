//go:build !linux

package cli

func hideSecrets(args []string) []string { return args }
