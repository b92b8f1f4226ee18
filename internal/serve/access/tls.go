package access

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"headroom/internal/text/diag"
)

// certificate follows a pair of files, which certbot and cert-manager replace every few weeks.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu sync.Mutex
	// read is what the files held last, whether or not that was a pair.
	read []byte
	pair *tls.Certificate
}

// loadCertificate gives nil for a server without TLS.
func loadCertificate(certFile, keyFile string, log *slog.Logger) (*certificate, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	} else if certFile == "" || keyFile == "" {
		return nil, diag.Errorf(diag.InvalidRequest, "`tlsCert` and `tlsKey` go together; give both, or the same file twice if it holds the two")
	}
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	if err := c.reload(); err != nil {
		return nil, diag.Errorf(diag.InvalidRequest, "`tlsCert` and `tlsKey` cannot be used (%w); give a PEM certificate, and its key without a password", err)
	}
	return c, nil
}

func (c *certificate) reload() error {
	cert, certErr := os.ReadFile(c.certFile)
	key, keyErr := os.ReadFile(c.keyFile)
	read := slices.Concat(cert, key)
	if c.pair != nil && bytes.Equal(read, c.read) {
		return nil
	}
	c.read = read
	pair, err := tls.X509KeyPair(cert, key)
	if err = cmp.Or(certErr, keyErr, err); err == nil {
		c.pair = &pair
	}
	return err
}

// current keeps to the last pair while the files are half renewed.
func (c *certificate) current() *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.reload(); err != nil {
		c.log.Warn("the certificate's files have changed and cannot be used, so the earlier certificate stays", "error", err)
	}
	return c.pair
}

// covers reports whether the certificate was issued for a request's Host.
func (c *certificate) covers(host string) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pair.Leaf.VerifyHostname(plainName(host)) == nil
}

// nameFor gives a name that a browser will accept the certificate for: this address, if it can.
func (c *certificate) nameFor(address string) string {
	if leaf := c.current().Leaf; leaf.VerifyHostname(address) != nil {
		for _, name := range leaf.DNSNames {
			if !strings.Contains(name, "*") {
				return name
			}
		}
	}
	return address
}
