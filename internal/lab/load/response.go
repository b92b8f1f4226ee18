package load

import (
	"bytes"
	"errors"
	"strconv"
)

// responseParser follows one HTTP response as its bytes arrive, and keeps none of its body.
// net/http would need a goroutine for each connection, whose wake-ups take longer than nginx does.
type responseParser struct {
	status int
	// closes says that the server ends the connection after it.
	closes, chunked bool
	// skip is the bytes of the body, or of a chunk, still to come, and length what the headers gave.
	skip, length int64
	part         part
	line         []byte
}

type part int

const (
	statusLine part = iota
	headers
	chunkSize
	trailers
	lastBytes
)

var errNotHTTP = errors.New("not an HTTP response")

// feed takes the next bytes, and reports whether the response is complete.
func (a *responseParser) feed(data []byte) (done bool, err error) {
	const longestLine = 64 << 10
	for {
		skipped := min(a.skip, int64(len(data)))
		a.skip, data = a.skip-skipped, data[skipped:]
		if a.part == lastBytes {
			return a.skip == 0, nil
		}
		text, rest, whole := bytes.Cut(data, []byte("\n"))
		if a.line, data = append(a.line, text...), rest; len(a.line) > longestLine {
			return false, errNotHTTP
		} else if !whole {
			return false, nil
		}
		if err := a.take(bytes.TrimSpace(a.line)); err != nil {
			return false, errNotHTTP
		}
		a.line = a.line[:0]
	}
}

func (a *responseParser) take(line []byte) (err error) {
	is := func(text []byte, word string) bool { return bytes.EqualFold(bytes.TrimSpace(text), []byte(word)) }
	name, value, _ := bytes.Cut(line, []byte(":"))
	switch {
	case a.part == statusLine:
		if len(line) < len("HTTP/1.1 200") || !bytes.HasPrefix(line, []byte("HTTP/1.")) {
			return errNotHTTP
		}
		a.part, a.closes = headers, line[7] == '0'
		a.status, err = strconv.Atoi(string(line[9:12]))
	case a.part == chunkSize:
		size, _, _ := bytes.Cut(line, []byte(";"))
		var n uint64
		if n, err = strconv.ParseUint(string(size), 16, 62); n == 0 {
			a.part = trailers
		} else {
			a.skip = int64(n) + int64(len("\r\n"))
		}
	case len(line) == 0 && a.part == headers && a.chunked:
		a.part = chunkSize
	case len(line) == 0:
		a.part, a.skip = lastBytes, a.length
	case a.part == trailers:
	case is(name, "Content-Length"):
		var n uint64
		n, err = strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 62)
		a.length = int64(n)
	case is(name, "Transfer-Encoding"):
		a.chunked = is(value, "chunked")
	case is(name, "Connection"):
		a.closes = is(value, "close")
	}
	return err
}
