package datadir

import (
	"net"
	"net/netip"
	"testing"
)

// at is a listener that only has an address.
type at string

func (a at) Addr() net.Addr          { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(string(a))) }
func (at) Accept() (net.Conn, error) { return nil, net.ErrClosed }
func (at) Close() error              { return nil }

func TestADirectoryServesOnlyWhereItsServerListens(t *testing.T) {
	for own, asked := range map[at]map[string]bool{
		"127.0.0.1:8470": {"127.0.0.1:8470": true, "127.0.0.1:8471": false, "127.0.0.2:8470": false, "[::1]:8470": false},
		"0.0.0.0:8470":   {"127.0.0.2:8470": true, "[::1]:8470": false, "192.0.2.1:8470": false},
		"[::]:8470":      {"127.0.0.1:8470": true, "[::1]:8470": true, "[::1]:1": false},
	} {
		dir := t.TempDir()
		listener, err := Announce(dir, own)
		if err != nil {
			t.Fatal(err)
		}
		for address, want := range asked {
			if Serves(dir, netip.MustParseAddrPort(address)) != want {
				t.Errorf("listening at %s, it serves %s: want %t", own, address, want)
			}
		}
		if listener.Close(); Serves(dir, netip.MustParseAddrPort("127.0.0.1:8470")) {
			t.Errorf("it has stopped listening at %s, and still serves", own)
		}
	}
}
