// Package web reads files from HTTP servers, by ranges and through an outage.
//
// The query and the password of a URL are taken for secrets. A Client keeps them, and gives out a name without
// them, which is all that the rest of the program knows a file by.
package web

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"headroom/internal/text/redact"
)

var scheme = regexp.MustCompile(`(?i)^https?://`)

// IsURL reports whether a name starts with http:// or https://.
func IsURL(name string) bool { return scheme.MatchString(name) }

// Parse reads a URL as people paste it: a browser shows its spaces as they are.
func Parse(link string) (*url.URL, error) {
	address, err := url.Parse(strings.ReplaceAll(strings.TrimSpace(link), " ", "%20"))
	if err != nil || address.Hostname() == "" { // the parser's error quotes what it was given
		return nil, fmt.Errorf("%s is not a URL like https://HOST/PATH; percent-encode any %%, and any /, ? or # in a password", redact.Name(link))
	}
	return address, nil
}

// Introduce gives the name by which to ask for the file at a URL. It is the same under any signature, and has no escapes in its path.
func (c *Client) Introduce(link string) (name string, _ error) {
	address, err := Parse(link)
	if err != nil {
		return "", err
	}
	address.Fragment, name = "", address.Scheme+"://"+address.Host+address.Path
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.files[name]; known == nil {
		c.files[name] = &remote{address: address}
	} else if known.address.String() != address.String() {
		return "", fmt.Errorf("%s is given with two queries or passwords, and those are no part of a source's name; encode each in a run of its own", name)
	}
	return name, nil
}

func (c *Client) find(name string) (*remote, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if file := c.files[name]; file != nil {
		return file, nil
	}
	return nil, errors.New("only a source can be read from a URL; download it first")
}

// Unquoted words an error of net/http without the text that it quotes, which is a URL or a server's echo of one.
func Unquoted(err error) error {
	if failure := new(url.Error); errors.As(err, &failure) {
		err = failure.Err
	}
	text, _, _ := strings.Cut(err.Error(), ` "`)
	return errors.New(redact.URLs(text))
}
