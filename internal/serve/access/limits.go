package access

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// connections keeps their number within a limit. A new one takes the place of the one that has gone longest without a request,
// so that those who connect and say nothing cannot keep others out.
type connections struct {
	most int

	mu   sync.Mutex
	open map[net.Conn]bool
	// quiet are those with no request, from the first to have fallen so.
	quiet []net.Conn
}

func newConnections(most int) *connections {
	return &connections{most: most, open: map[net.Conn]bool{}}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	if secured, is := conn.(*tls.Conn); is {
		conn = secured.NetConn() // which closes without writing
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.Index(c.quiet, conn); at >= 0 {
		c.quiet = slices.Delete(c.quiet, at, at+1)
	}
	switch {
	case state == http.StateClosed:
		delete(c.open, conn)
	case state == http.StateNew, state == http.StateIdle && c.open[conn]:
		c.open[conn], c.quiet = true, append(c.quiet, conn)
	}
	if len(c.open) > c.most {
		oldest := c.quiet[0]
		delete(c.open, oldest)
		c.quiet = slices.Delete(c.quiet, 0, 1)
		oldest.Close()
	}
}

// pacedWriter cuts off a client that has stopped reading. It sets no limit on a whole answer, nor on the pauses of a stream.
type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	stall   time.Duration
}

func newPacedWriter(w http.ResponseWriter, stall time.Duration) pacedWriter {
	return pacedWriter{w, http.NewResponseController(w), stall}
}

func (w pacedWriter) wait() { _ = w.control.SetWriteDeadline(time.Now().Add(w.stall)) }

// rest is needed for HTTP/2, where a deadline ends a stream even while nothing is being written.
func (w pacedWriter) rest() { _ = w.control.SetWriteDeadline(time.Time{}) }

func (w pacedWriter) Write(data []byte) (written int, _ error) {
	defer w.rest()
	for piece := range slices.Chunk(data, 32<<10) {
		w.wait()
		n, err := w.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError is what http.ResponseController calls.
func (w pacedWriter) FlushError() error {
	w.wait()
	defer w.rest()
	return w.control.Flush()
}

// Unwrap lets http.ResponseController and huma reach the deadlines.
func (w pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
