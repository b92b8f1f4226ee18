//go:build !linux

package load

import (
	"context"
	"errors"
)

// Run needs Linux's timers.
func (o OpenLoop) Run(context.Context) (Result, error) {
	return Result{}, errors.New("the open loop runs only on Linux; use wrk")
}
