//go:build !linux

package overhead

import "errors"

func clocks() (snapshot, error) {
	return snapshot{}, errors.New("it reads /proc, which only Linux has; run it on a node")
}

func (s *snapshot) describe() {}
