package web

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"headroom/internal/storage/bucket"
)

// Client reads the files that it was introduced to.
type Client struct {
	// Stall is how long an answer may bring nothing, and Outage the longest that a request is tried again for.
	Stall, Outage time.Duration

	http  *http.Client
	mu    sync.Mutex
	files map[string]*remote
}

// remote is a file on a server.
type remote struct {
	address *url.URL
	// landed is where the last redirects led. That is often signed for less time than the address.
	landed atomic.Pointer[url.URL]
	// served says that the server has given some of the file, so that the address is no mistake.
	served atomic.Bool
	spool  spool
}

// New heeds HTTPS_PROXY and SSL_CERT_FILE.
func New() *Client {
	// A transport that is told nothing would speak HTTP/2, and put all readers on one connection.
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, Protocols: new(http.Protocols), DisableCompression: true, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute,
	}
	transport.Protocols.SetHTTP1(true)
	return &Client{
		Stall: 30 * time.Second, Outage: bucket.Outage,
		http: &http.Client{Transport: transport, CheckRedirect: checkRedirect}, files: map[string]*remote{},
	}
}

// Dial opens a connection.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Confine has each request's URL checked, also after a redirect, and its connection made by dial. Call it before any request.
func (c *Client) Confine(check func(link string) error, dial Dial) {
	transport := c.http.Transport.(*http.Transport)
	transport.DialContext = dial
	transport.Proxy = func(r *http.Request) (*url.URL, error) { // which is asked before each request
		if err := check(r.URL.String()); err != nil {
			return nil, err
		}
		return http.ProxyFromEnvironment(r)
	}
}

// Close gives up the connections, and what was downloaded.
func (c *Client) Close() {
	c.http.CloseIdleConnections()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, file := range c.files {
		file.spool.close()
	}
}

// Object is one state of a file.
type Object struct {
	Name string
	Size int64
	// Revision is the ETag, or else the time of the last change. Some servers tell neither.
	Revision string
}

// Stat fails with fs.ErrNotExist where there is no such file. It asks for the first byte, since a signature for GET allows no HEAD.
func (c *Client) Stat(ctx context.Context, name string) (o Object, modified time.Time, _ error) {
	file, err := c.find(name)
	if err != nil {
		return o, modified, err
	}
	err = c.retry(ctx, file, func() error {
		got, err := c.get(ctx, file, 0, 1)
		if err != nil {
			return err
		}
		defer got.Close()
		if o, modified = (Object{name, got.size, got.revision}), got.modified; got.ranged {
			_, _ = io.CopyN(io.Discard, got, 2) // which frees the connection for the next request
		}
		file.spool.needed.Store(!got.ranged)
		return nil
	})
	return o, modified, err
}

// CopyRange writes some of a file's bytes, taking up a broken transfer where it stopped. It fails with bucket.ErrChanged
// where the file is no longer that object.
func (c *Client) CopyRange(ctx context.Context, w io.Writer, o Object, from, length int64) error {
	file, err := c.find(o.Name)
	if err != nil {
		return err
	}
	if !file.spool.needed.Load() {
		return c.fetch(ctx, w, file, o, from, from+length)
	}
	return file.spool.copyRange(w, o, from, length, func(whole io.Writer) error { return c.fetch(ctx, whole, file, o, 0, o.Size) })
}

func (c *Client) fetch(ctx context.Context, w io.Writer, file *remote, o Object, from, end int64) error {
	for from < end {
		err := c.retry(ctx, file, func() error {
			got, err := c.get(ctx, file, from, end)
			if err != nil {
				return err
			}
			defer got.Close()
			if got.size != o.Size || got.revision != o.Revision {
				return bucket.ErrChanged
			}
			// A cache that lacks the file may send all of it.
			if _, err := io.CopyN(io.Discard, got, from-got.from); err != nil {
				return err
			}
			n, err := io.CopyN(w, got, end-from)
			// Each byte that arrives shows that the outage, if any, is over.
			if from += n; n > 0 && errors.As(err, new(passing)) {
				return nil
			}
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return bucket.ErrChanged
		} else if err != nil {
			return err
		}
	}
	return nil
}

// get asks for the bytes from one offset up to another.
func (c *Client) get(ctx context.Context, file *remote, from, end int64) (*answer, error) {
	landed := file.landed.Load()
	got, err := c.ask(ctx, cmp.Or(landed, file.address), from, end)
	switch {
	case err == nil:
		file.served.Store(true)
		file.landed.Store(got.address)
	case landed != nil && landed.String() != file.address.String():
		file.landed.CompareAndSwap(landed, nil)
		return nil, passing{error: err}
	}
	return got, err
}
