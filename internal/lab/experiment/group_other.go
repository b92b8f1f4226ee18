//go:build !unix

package experiment

import (
	"errors"
	"os/exec"
)

type group struct{}

func newGroup() (*group, error) {
	return nil, errors.New("measuring needs Unix signals to make programs take turns; run it under WSL")
}

func (*group) add(*exec.Cmd) {}
func (*group) pause()        {}
func (*group) resume()       {}
func (*group) close()        {}
