// Package datadir finds a server's data directory, and tells where the server that has it listens.
package datadir

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"
)

// The address is true only while its lock is held, which a killed server no longer does.
const addressFile, lockFile = "address", "address.lock"

// Default is headroom/serve in the user's state directory, or on macOS and Windows among the user's settings.
func Default() (string, error) {
	base, err := os.Getenv("XDG_STATE_HOME"), error(nil)
	switch {
	case filepath.IsAbs(base):
	case runtime.GOOS == "darwin" || runtime.GOOS == "windows":
		base, err = os.UserConfigDir()
	default:
		base, err = os.UserHomeDir()
		base = filepath.Join(base, ".local", "state")
	}
	if err != nil {
		return "", errors.New("this user has no home directory; give `data` a directory")
	}
	return filepath.Join(base, "headroom", "serve"), nil
}

// Announce records a listener's address until the listener that it returns is closed.
func Announce(dir string, listener net.Listener) (net.Listener, error) {
	if err := os.WriteFile(filepath.Join(dir, addressFile), []byte(listener.Addr().String()), 0o600); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	return announced{listener, lock}, lock.Lock()
}

type announced struct {
	net.Listener
	lock *flock.Flock
}

// Close unlocks first, since another program may take the port.
func (a announced) Close() error { return errors.Join(a.lock.Unlock(), a.Listener.Close()) }

// Serves reports whether the directory's server runs, and is the one that listens at a loopback address.
func Serves(dir string, at netip.AddrPort) bool {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return false
	}
	text, _ := os.ReadFile(filepath.Join(dir, addressFile)) // what is not there is no address
	own, err := netip.ParseAddrPort(string(text))
	host := at.Addr().Unmap()
	everywhere := own.Addr().IsUnspecified() && (own.Addr().Is6() || host.Is4())
	return err == nil && host.IsLoopback() && own.Port() == at.Port() && (everywhere || own.Addr() == host)
}
