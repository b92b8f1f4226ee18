//go:build !linux

package files

import "errors"

func renameIfFree(_, _ string) error { return errors.ErrUnsupported }
