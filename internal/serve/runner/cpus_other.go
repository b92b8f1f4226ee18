//go:build !linux

package runner

func followCPUs() func() []float64 { return func() []float64 { return nil } }
