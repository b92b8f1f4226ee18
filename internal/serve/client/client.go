// Package client speaks to a server's API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"headroom/internal/serve/datadir"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// Client sends requests with one token to one server.
type Client struct {
	// URL has no slash at its end.
	URL   string
	host  string
	token string
	http  *http.Client
}

const giveToken = "set HEADROOM_TOKEN, or pass `tokenFile`: the token is in the file \"token\" of the server's data directory"

// New sends no request. With no token it takes that of the default data directory, which goes to no server but that directory's.
func New(address, token string) (*Client, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the server's address is no URL; write it like http://127.0.0.1:8470")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the server's URL may hold no password, query or fragment, since any user can read an argument; leave that out, and " + giveToken)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 2 * time.Minute
	c := &Client{URL: strings.TrimRight(u.String(), "/"), host: u.Hostname(), token: strings.TrimSpace(token), http: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if c.token == "" {
		return c, c.useDefaultToken(transport)
	} else if strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, diag.Errorf(diag.Unauthorized, "the token is not one word of ASCII; %s", giveToken)
	}
	return c, nil
}

func (c *Client) loopback() bool {
	address, _ := netip.ParseAddr(c.host)
	return address.IsLoopback() || strings.EqualFold(c.host, "localhost")
}

// errStranger is for a port that another program has, or another server, or one that is only just starting.
var errStranger = errors.New("it is not the server of this user's default data directory")

func (c *Client) useDefaultToken(transport *http.Transport) error {
	missing := diag.Errorf(diag.Unauthorized, "no token given for %s; %s", c.URL, giveToken)
	dir, err := datadir.Default()
	if err != nil || !c.loopback() {
		return missing
	}
	token, err := os.ReadFile(filepath.Join(dir, "token"))
	if err != nil {
		return missing
	}
	dial := transport.DialContext
	c.token, transport.Proxy = strings.TrimSpace(string(token)), nil
	// Each connection is checked, since the port may change hands while a job is followed.
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err == nil && !datadir.Serves(dir, conn.RemoteAddr().(*net.TCPAddr).AddrPort()) {
			return nil, errors.Join(errStranger, conn.Close())
		}
		return conn, err
	}
	return nil
}

// Fault is an error of the server or of the way to it, and not of the request.
type Fault struct {
	error
	// passing says that the same request may soon succeed.
	passing bool
}

func (f Fault) Unwrap() error { return f.error }

func passing(err error) bool {
	var fault Fault
	return errors.As(err, &fault) && fault.passing
}

// call sends a document, unless that is nil, and reads the answer into another.
func (c *Client) call(ctx context.Context, method, path string, document, into any) error {
	body, err := c.open(ctx, method, path, document)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return c.unreachable(ctx, err)
	} else if json.Unmarshal(data, into) != nil {
		return fmt.Errorf("%s does not answer as a Headroom server does; check the URL, and its subpath", c.URL)
	}
	return nil
}

func (c *Client) open(ctx context.Context, method, path string, document any) (io.ReadCloser, error) {
	var sent bytes.Buffer
	if document != nil {
		if err := json.NewEncoder(&sent).Encode(document); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, &sent)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.unreachable(ctx, errors.Unwrap(err))
	} else if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, c.refusal(response)
}

func (c *Client) unreachable(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(cause, errStranger):
		return diag.Errorf(diag.Unauthorized, "no token given for %s, and %w; %s", c.URL, errStranger, giveToken)
	}
	return Fault{fmt.Errorf("cannot reach the server at %s (%w); check the URL, and that 'headroom serve' runs", c.URL, cause), true}
}

// refusal is the error of an answer, which may be a proxy's.
func (c *Client) refusal(response *http.Response) error {
	var problem resource.Problem
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) // any other body leaves it without a code
	if problem.Item != nil {                                                   // the message names its source
		_, problem.Message, _ = strings.Cut(problem.Message, ": ")
	}
	status, err := response.StatusCode, error(&problem)
	switch {
	case status < http.StatusBadRequest:
		err = fmt.Errorf("%s answers %s, and the token follows no redirect; give the URL that it leads to", c.URL, response.Status)
	case problem.Code == "":
		err = fmt.Errorf("%s answers %s; check the URL, and that 'headroom serve' runs behind it", c.URL, response.Status)
	case status == http.StatusUnauthorized:
		err = diag.Errorf(diag.Unauthorized, "%s does not accept the token; %s", c.URL, giveToken)
	}
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return Fault{err, http.StatusBadGateway <= status && status <= http.StatusGatewayTimeout}
	}
	return err
}
