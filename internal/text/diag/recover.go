package diag

import "runtime/debug"

// Recover makes a panic an error when it is deferred, so that a bug which one file brings out does not end a server.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = Errorf(Failed, "Headroom has a bug; please report it, with this: %v\n%s", cause, debug.Stack())
	}
}
