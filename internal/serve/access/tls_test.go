package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// issuer writes certificates for localhost and video.example, and has a client that trusts them.
type issuer struct {
	Options
	trusted *x509.CertPool
}

func newIssuer(t *testing.T) issuer {
	dir := t.TempDir()
	i := issuer{Options{TLSCert: filepath.Join(dir, "cert"), TLSKey: filepath.Join(dir, "key")}, x509.NewCertPool()}
	check(t, i.issue(t, 1)())
	return i
}

// issue writes a certificate, and leaves its key for later.
func (i issuer) issue(t *testing.T, serial int64) (writeKey func() error) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{SerialNumber: big.NewInt(serial), DNSNames: []string{"localhost", "video.example"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	i.trusted.AddCert(must(x509.ParseCertificate(der)))
	check(t, os.WriteFile(i.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return func() error {
		return os.WriteFile(i.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}), 0o600)
	}
}

func (i issuer) client() *http.Transport {
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: i.trusted, ServerName: "localhost"}, ForceAttemptHTTP2: true, DisableKeepAlives: true}
}

func TestARenewedCertificateIsPickedUp(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	r := start(t, i.Options)
	r.client = i.client()
	wantSerial := func(want int64) {
		t.Helper()
		if a := r.want(http.StatusOK, "GET /healthz"); a.TLS.PeerCertificates[0].SerialNumber.Int64() != want || a.ProtoMajor != 2 {
			t.Errorf("over %s the certificate is number %v, not %d", a.Proto, a.TLS.PeerCertificates[0].SerialNumber, want)
		}
	}
	wantSerial(1)
	writeKey := i.issue(t, 2)
	wantSerial(1)
	check(t, writeKey())
	wantSerial(2)
	if !r.signIn("token", "Host: video.example").cookie().Secure || !strings.HasPrefix(r.Link(), "https://localhost:") {
		t.Errorf("the cookie is not Secure, or the link is %s", r.Link())
	}
	r.want(http.StatusForbidden, "GET /healthz", "Host: other.example")
}
