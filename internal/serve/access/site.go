package access

import (
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"headroom/internal/text/diag"
	"headroom/internal/text/redact"
)

// site is where the server is to be found.
type site struct {
	// origin and subpath are the parts of the public URL, as a browser writes them. Neither ends in a slash, and both may be empty.
	origin, subpath string
	secure          bool
	// names are the host names that the operator has given it.
	names    []string
	loopback bool
}

// A proxy may strip the subpath or leave it, so it must not start like a route. It also goes into a cookie as it is.
var (
	routeNames = []string{"v1", "key", "assets", "stream", "metrics", "healthz", "readyz", "openapi.json", "openapi-3.0.json"}
	plainPath  = regexp.MustCompile(`^(/[\w~-][\w.~-]*)*$`)
	usualPorts = map[string]string{"http": "80", "https": "443"}
)

func newSite(public string) (s site, _ error) {
	if public == "" {
		return s, nil
	}
	u, err := url.Parse(public)
	if err != nil || usualPorts[u.Scheme] == "" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return s, diag.Errorf(diag.InvalidRequest, "`url` %s is not the address of a page; write it like https://HOST or https://HOST/headroom", redact.Name(public))
	}
	s.subpath, s.secure = strings.TrimRight(u.EscapedPath(), "/"), u.Scheme == "https"
	if first, _, _ := strings.Cut(strings.TrimPrefix(s.subpath, "/"), "/"); slices.Contains(routeNames, first) {
		return s, diag.Errorf(diag.InvalidRequest, "the path of `url` starts with /%s, as one of the server's own does; choose another, such as /headroom", first)
	} else if !plainPath.MatchString(s.subpath) {
		return s, diag.Errorf(diag.InvalidRequest, "the path of `url`, %s, needs escaping; keep to letters, digits, dots and dashes", s.subpath)
	}
	name := plainName(u.Host)
	if ascii, err := idna.Punycode.ToASCII(name); err == nil {
		name = ascii
	}
	host := strings.TrimSuffix(net.JoinHostPort(name, u.Port()), ":"+usualPorts[u.Scheme])
	s.origin, s.names = u.Scheme+"://"+strings.TrimSuffix(host, ":"), []string{name}
	return s, nil
}

func (s *site) listenAt(host string, ip net.IP) {
	s.names, s.loopback = append(s.names, plainName(host)), ip.IsLoopback()
	if own, err := os.Hostname(); err == nil && !s.loopback {
		s.names = append(s.names, plainName(own))
	}
}

func plainName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// privateDomains are in no public DNS.
var privateDomains = []string{".local", ".lan", ".internal", ".home.arpa", ".svc"}

// knows reports whether a request's Host is one that no stranger's DNS can point here, which is how a foreign page would come to
// share an origin with the server. The port does not count, since tunnels and containers change it.
func (s site) knows(host string) bool {
	name := plainName(host)
	if _, err := netip.ParseAddr(name); err == nil || name == "" || strings.HasSuffix("."+name, ".localhost") || slices.Contains(s.names, name) {
		return true
	}
	inPrivate := func(domain string) bool { return strings.HasSuffix(name, domain) }
	return !s.loopback && (!strings.Contains(name, ".") || slices.ContainsFunc(privateDomains, inPrivate))
}

// strip takes a prefix off a URL whose path has it.
func strip(u *url.URL, prefix string) (_ *url.URL, had bool) {
	rest, had := strings.CutPrefix(u.Path, prefix)
	if prefix == "" || !had || rest != "" && rest[0] != '/' {
		return u, false
	}
	stripped := *u
	stripped.Path, stripped.RawPath = rest, strings.TrimPrefix(u.RawPath, prefix)
	return &stripped, true
}
