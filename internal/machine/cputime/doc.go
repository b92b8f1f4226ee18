// Package cputime reads the kernel's running counts of CPU time. They are read several times a second,
// so each file stays open, and is parsed no further than needed.
package cputime
