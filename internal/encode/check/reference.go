package check

import "headroom/internal/encode/verify"

// Reference is what the plan says that a file holds.
func (c Checker) Reference() *verify.Reference { return c.reference(0) }
