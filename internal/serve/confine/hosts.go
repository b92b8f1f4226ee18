package confine

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"headroom/internal/storage/web"
	"headroom/internal/text/diag"
	"headroom/internal/text/redact"
)

// host is one that is allowed. A name that starts with a dot stands for all that end so, and an empty port for any.
type host struct{ name, port string }

var (
	anyURL   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)
	hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// A store is a bucket or a claim. Some servers of S3 resolve the dots in a key, as a volume does.
	storeURL = regexp.MustCompile(`^((?i:s3)|pvc)://[A-Za-z0-9][-._A-Za-z0-9]*(/|$)`)
	unplain  = regexp.MustCompile(`[/\\]\.\.?([/\\]|$)|[[:cntrl:]]`)
)

func isURL(name string) bool { return anyURL.MatchString(name) }

// asPrefix ends a URL in a slash, so that s3://a/films does not allow s3://a/films-private.
func asPrefix(link string) string {
	scheme, rest, _ := strings.Cut(link, "://")
	return strings.ToLower(scheme) + "://" + strings.TrimSuffix(rest, "/") + "/"
}

func (b *Bounds) allow(text string) error {
	if storeURL.MatchString(text) && !unplain.MatchString(text) && !strings.Contains(text, "*") {
		b.stores = append(b.stores, asPrefix(text))
		return nil
	}
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	}
	number, badPort := strconv.ParseUint(port, 10, 16)
	_, notAddress := netip.ParseAddr(name)
	if name = canonical(name); notAddress != nil && !hostName.MatchString(name) || err == nil && (badPort != nil || number == 0) {
		return diag.Errorf(diag.InvalidRequest, "`allowHost` %q is none of HOST, HOST:PORT, *.SUFFIX, s3://BUCKET[/PREFIX] and pvc://CLAIM; "+
			"write a host without http:// or a path", redact.Name(text))
	}
	b.hosts = append(b.hosts, host{strings.TrimPrefix(name, "*"), strings.TrimLeft(port, "0")})
	return nil
}

// canonical lowers only ASCII, since other letters can become a host's when lowered, and another's when looked up.
func canonical(name string) string {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.String()
	} else if strings.ContainsFunc(name, func(r rune) bool { return r > '~' }) {
		return name
	}
	return strings.TrimSuffix(strings.ToLower(name), ".")
}

// match says whether a host is allowed by its own name, and whether by a wildcard.
func (b *Bounds) match(name, port string) (named, wild bool) {
	name = canonical(name)
	_, notAddress := netip.ParseAddr(name)
	for _, h := range b.hosts {
		if h.port == "" || h.port == port {
			named = named || h.name == name && h.name[0] != '.'
			wild = wild || h.name[0] == '.' && strings.HasSuffix(name, h.name) && notAddress != nil && hostName.MatchString(name)
		}
	}
	return named, wild
}

// CheckURL refuses a URL that a user gave in a field, unless its host, its bucket or its claim is allowed.
func (b *Bounds) CheckURL(field, link string) error {
	if err := b.checkURL(link); err != nil {
		return fmt.Errorf("`%s`: %w", field, err)
	}
	return nil
}

func (b *Bounds) checkURL(link string) error {
	switch store := storeURL.FindString(link); {
	case web.IsURL(link):
		address, err := web.Parse(link)
		if err != nil {
			return diag.Wrap(diag.InvalidRequest, err)
		}
		return b.checkHost(address)
	case store == "":
		return diag.Errorf(diag.InvalidRequest, "it is not a URL like https://HOST/PATH, s3://BUCKET/KEY or pvc://CLAIM/PATH; write one of those")
	case unplain.MatchString(link):
		return diag.Errorf(diag.HostNotAllowed, "%q has . or .. in its path, or a control character; write it without", redact.Name(link))
	case !slices.ContainsFunc(b.stores, func(prefix string) bool { return strings.HasPrefix(asPrefix(link), prefix) }):
		return diag.Errorf(diag.HostNotAllowed, "this server may not reach %s; start it with `allowHost` %s, or with a prefix in that",
			redact.Name(link), strings.TrimSuffix(store, "/"))
	}
	return nil
}

func (b *Bounds) checkHost(address *url.URL) error {
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	if named, wild := b.match(address.Hostname(), port); !named && !wild {
		return diag.Errorf(diag.HostNotAllowed, "this server may not reach %s; start it with `allowHost` %[1]s", address.Host)
	}
	return nil
}

// dial keeps the names that only a wildcard allows from this machine and its link, where a cloud's metadata is.
// The operator has not seen those names, and another may own them.
func (b *Bounds) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	name, port, _ := net.SplitHostPort(address) // net/http has joined them
	if named, wild := b.match(name, port); wild && !named {
		dialer.Control = func(_, found string, _ syscall.RawConn) error { return checkAddress(name, found) }
	}
	return dialer.DialContext(ctx, network, address)
}

func checkAddress(name, found string) error {
	if to, err := netip.ParseAddrPort(found); err != nil || !to.Addr().Unmap().IsGlobalUnicast() {
		return diag.Errorf(diag.HostNotAllowed, "%s has a loopback or link-local address, which no wildcard allows; start the server with `allowHost` %[1]s", name)
	}
	return nil
}

// Client reaches only allowed hosts, by the proxy that the environment names, and follows no redirect.
func (b *Bounds) Client() *http.Client { return b.client }

func (b *Bounds) newClient() *http.Client {
	// The transport asks for the proxy before each request.
	proxy := func(r *http.Request) (*url.URL, error) {
		if err := b.checkHost(r.URL); err != nil {
			return nil, err
		}
		return http.ProxyFromEnvironment(r)
	}
	return &http.Client{
		Transport:     &http.Transport{Proxy: proxy, DialContext: b.dial, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 64 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
