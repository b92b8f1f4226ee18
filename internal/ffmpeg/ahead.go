package ffmpeg

import (
	"context"
	"io"
	"slices"
	"strings"

	"headroom/internal/recipe"
)

// Probing is a Probe whose processes are started before the file is there, and wait for its name.
// Loading ffprobe's libraries takes longer than reading a short video's packets, and can use an idle CPU meanwhile.
type Probing struct {
	written, done chan struct{}
	cancel        context.CancelFunc
	probed        *Probed
	err           error
}

// ProbeAhead starts on a file on a disk that is still being written, in a container.
func (t Tool) ProbeAhead(ctx context.Context, path string, container *recipe.Container) *Probing {
	p := &Probing{written: make(chan struct{}), done: make(chan struct{})}
	ctx, p.cancel = context.WithCancel(ctx)
	go func() {
		defer close(p.done)
		defer p.cancel()
		p.probed, p.err = t.probeBehind(ctx, p.written, path, container.ISO())
	}()
	return p
}

// Finish says that the file is whole, and gives what Probe would. It may be called once.
func (p *Probing) Finish() (*Probed, error) {
	close(p.written)
	<-p.done
	return p.probed, p.err
}

// Stop ends the processes, if there are any. The Probing may be nil.
func (p *Probing) Stop() {
	if p != nil {
		p.cancel()
		<-p.done
	}
}

func (t Tool) probeBehind(ctx context.Context, written gate, path string, hasTables bool) (_ *Probed, err error) {
	ahead := t
	ahead.gate = written
	begin := ahead.beginCensus(ctx, nil, path, nil)
	var c *census
	if !hasTables {
		c, err = ahead.countPackets(ctx, path, begin)
	} else if _, err = begin(); err == nil {
		c, err = t.takeCensus(ctx, path, begin)
	}
	if err != nil {
		// The usual way names the fault better, and needs no protocol that a small build may lack.
		written.await(ctx)
		return t.Probe(ctx, path)
	}
	return t.conclude(ctx, c, path, nil)
}

// Waiting is a process that has been started, and waits for its standard input.
type Waiting struct {
	released, done chan struct{}
	cancel         context.CancelFunc
	args           []string
	err            error
}

// RunAhead starts a command as soon as it is known, so that its libraries load while a CPU is idle.
func RunAhead(ctx context.Context, command func() Command) *Waiting {
	w := &Waiting{released: make(chan struct{}), done: make(chan struct{})}
	ctx, w.cancel = context.WithCancel(ctx)
	go func() {
		defer close(w.done)
		defer w.cancel()
		c := command()
		c.gate, w.args = w.released, c.Args
		w.err = c.Run(ctx, Anywhere, nil)
	}()
	return w
}

// Finish lets the process go on, and reports whether it has done the work of a command. It may be called once.
func (w *Waiting) Finish(c Command) bool {
	close(w.released)
	<-w.done
	return w.err == nil && slices.Equal(w.args, c.Args)
}

// Stop ends the process, if there is one. The Waiting may be nil.
func (w *Waiting) Stop() {
	if w != nil {
		w.cancel()
		<-w.done
	}
}

// reading is an ffprobe of a source. Behind a gate, that is a file on a disk whose name it takes on standard input.
func (t Tool) reading(path string, args ...[]string) Command {
	if t.gate == nil {
		return t.ffprobe(slices.Concat(args...), sourceInput(path))
	}
	c := t.ffprobe(slices.Concat(args...), []string{"-protocol_whitelist", "concatf,pipe,file"}, sourceOptions, []string{"-i", "concatf:pipe:0"})
	c.Stdin, c.gate = strings.NewReader(lineEscape(fileURL(path))), t.gate
	return c
}

var lineEscape = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", "\\\n", "\r", "\\\r", " ", `\ `, "\t", "\\\t").Replace

// gate holds back the standard input of processes until it is closed. A nil one holds nothing.
type gate <-chan struct{}

// await reports whether the gate opened before the context ended.
func (g gate) await(ctx context.Context) bool {
	if g == nil {
		return true
	}
	select {
	case <-g:
		return true
	case <-ctx.Done():
		return false
	}
}

// feed is all that a process behind the gate gets on standard input.
func (g gate) feed(ctx context.Context, stdin io.WriteCloser, input io.Reader) {
	if g.await(ctx) {
		_, _ = io.Copy(stdin, input) // a process that has ended says why itself
	}
	_ = stdin.Close()
}
